import * as v from "valibot";
import { type RequestSettings, requestSettingsSchema } from "../api/settings.ts";
import { validate } from "../base/validate.ts";

/** What to run, however the run starts. */
export interface RunRequest {
  readonly job: string;
  /** Files, folders, globs or URLs. `name=path` binds a named or side input. */
  readonly inputs: readonly string[];
  /** A folder. */
  readonly output: string;
  readonly params?: Readonly<Record<string, string>>;
  readonly settings?: RequestSettings;
}

const name = v.pipe(v.string("a text"), v.nonEmpty("a text that is not empty"));

const requestSchema = v.strictObject({
  job: name,
  inputs: v.pipe(v.array(name, "a list of paths"), v.nonEmpty("a list of at least one path")),
  output: v.pipe(
    name,
    v.transform((folder: string): string => folder.replace(/(?<=.)\/+$/, "")),
  ),
  params: v.optional(v.record(v.string(), v.string("a text in quotes"))),
  settings: v.optional(requestSettingsSchema),
});

export function parseRequest(given: unknown): RunRequest {
  return validate(requestSchema, given, "The request");
}
