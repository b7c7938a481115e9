import * as v from "valibot";
import { validate } from "../base/validate.ts";
import type { Join } from "./job.ts";

/** `named` is the schema of named inputs. */
export function validateJoin(given: Join, named: v.GenericSchema): void {
  const names = Object.keys(given.sides ?? {});
  const keyOf = v.function("a function that gives a record's key");
  const two = v.check(() => names.length === 2, "exactly two sides. To join a third, join it to from(thisJob)");
  const schema = v.strictObject({
    kind: v.literal("join"),
    sides: v.pipe(named, two),
    on: v.strictObject(Object.fromEntries(names.map((name) => [name, keyOf]))),
    keep: v.optional(v.array(v.picklist(names, `one of ${names.join(" and ")}`), "a list of sides")),
    method: v.optional(v.literal("shuffle", '"shuffle"')),
  });
  validate(schema, given, "The join");
}
