import { identity } from "../../../api/aggregators/identity.ts";
import type { Key } from "../../../api/key.ts";
import { isFields } from "../../../formats/columns/stored-values.ts";

/** A text that is the same for two rows only if they are equal. The order of fields does not count, and null is as absent. */
export function wholeRowKey(value: unknown): string {
  if (value === undefined || value === null) return "null";
  if (value instanceof Uint8Array) return `bytes ${Buffer.from(value).toString("base64")}`;
  if (Array.isArray(value) || value instanceof Set) return `[${Array.from(value, wholeRowKey)}]`;
  if (value instanceof Map) return `{${Array.from(value, wholeRowKey).sort()}}`;
  if (isFields(value))
    return wholeRowKey(new Map(Object.entries(value).filter(([, field]) => field !== undefined && field !== null)));
  const own = identity(value as Key);
  return typeof own === "string" ? JSON.stringify(own) : String(own);
}
