import { identity } from "../../../../api/aggregators/identity.ts";
import type { Key, Scalar } from "../../../../api/key.ts";
import { Decimal } from "../../../../api/values/decimal.ts";
import { isFields } from "../../../../formats/columns/stored-values.ts";
import { plainKey } from "./pair-writer.ts";

/** Gives keys that are the same for two rows only if they are equal. The order of fields does not count, and null is as absent. */
export class WholeRowKeys {
  private readonly names: readonly string[];
  private readonly places: ReadonlyMap<string, number>;

  /** `names` are the fields that rows are expected to have. A key has an element for each, and then a text for all else. */
  constructor(names: readonly string[]) {
    this.names = names;
    this.places = new Map(names.map((name, at) => [name, at]));
  }

  of(row: unknown): Scalar[] {
    const { names } = this;
    const key: Scalar[] = [];
    while (key.length <= names.length) key.push(null);
    if (!isFields(row)) return key.with(-1, valueText(row));
    let others: Map<string, unknown> | undefined;
    let next = 0;
    for (const name in row) {
      const value = row[name];
      const place = names[next++] === name ? next - 1 : this.places.get(name);
      if (value === undefined || value === null) continue;
      if (place !== undefined && isElement(value)) key[place] = plainKey(value) as Scalar;
      else others = (others ?? new Map()).set(name, value);
    }
    if (others) key[names.length] = valueText(others);
    return key;
  }
}

function isElement(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value !== "object")
    return (
      typeof value === "bigint" || typeof value === "boolean" || (typeof value === "number" && !Number.isNaN(value))
    );
  return value instanceof Date ? !Number.isNaN(value.getTime()) : value instanceof Decimal;
}

/** A text that is the same for two values only if they are equal. */
export function valueText(value: unknown): string {
  if (value === undefined || value === null) return "null";
  if (value instanceof Uint8Array) return `bytes ${Buffer.from(value).toString("base64")}`;
  if (Array.isArray(value) || value instanceof Set) return `[${Array.from(value, valueText)}]`;
  if (value instanceof Map)
    return `{${Array.from(value, ([name, field]) => `${valueText(name)}:${valueText(field)}`).sort()}}`;
  if (isFields(value))
    return valueText(new Map(Object.entries(value).filter(([, field]) => field !== undefined && field !== null)));
  const own = identity(value as Key);
  return typeof own === "string" ? JSON.stringify(own) : String(own);
}
