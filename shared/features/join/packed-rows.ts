import type { Format } from "../../api/formats.ts";
import type { From } from "../../api/job.ts";
import { objectCode } from "../../formats/columns/object-code.ts";

/**
 * Takes the rows of a side with declared columns through the shuffle as their values alone, without the names. A string
 * that is the row's key is in the shuffle already, and `undefined` stands for it.
 */
export interface RowPacking {
  pack(record: unknown, key: unknown): unknown;
  /** Always makes a new row. It passes null on, which stands for no record. */
  unpack(packed: unknown, key: unknown): unknown;
}

export function packingOf(side: Format | From): RowPacking | undefined {
  const columns = side.kind === "job" ? undefined : side.options.columns;
  if (!columns) return undefined;
  const names: readonly string[] = Array.isArray(columns) ? columns : Object.keys(columns);
  // A literal makes a row several times as fast as a loop can.
  const row = objectCode(names.map((name, at) => [name, `v[${at}] === undefined ? key : v[${at}]`]));
  const rowOf = new Function("v", "key", `return ${row};`) as (values: unknown[], key: unknown) => unknown;
  return {
    // A test may give records of any shape.
    pack: (record, key) => valuesOf(record, names, key) ?? { record },
    unpack: (packed, key) =>
      Array.isArray(packed) ? rowOf(packed, key) : packed && (packed as { record: unknown }).record,
  };
}

function valuesOf(record: unknown, names: readonly string[], key: unknown): unknown[] | undefined {
  if (typeof record !== "object" || record === null || Object.getPrototypeOf(record) !== Object.prototype)
    return undefined;
  const values = new Array<unknown>(names.length);
  let at = 0;
  for (const name in record) {
    const value = (record as Record<string, unknown>)[name];
    if (name !== names[at] || value === undefined) return undefined;
    values[at++] = typeof value === "string" && value === key ? undefined : value;
  }
  return at === names.length ? values : undefined;
}
