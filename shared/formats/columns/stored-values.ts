import { isUtf8 } from "node:buffer";
import { type Column, cellParser, emptyCell } from "./cell-types.ts";

export type Cast = (value: unknown) => unknown;

/**
 * For formats that store values with types. A value that already has the column's type passes as it is. Any other is
 * converted from its text, like a CSV cell. Undefined for a column that was only named.
 */
export function castOf(column: Column): Cast | undefined {
  const { type, optional } = column;
  if (!type) return undefined;
  const parse = cellParser(column, { decimal: "." });
  const nested = type === Object || type === Array;
  return (value) => {
    if (value === null) {
      if (optional) return null;
      throw emptyCell(type);
    }
    if ((value as object).constructor === type) return value;
    if (type === Number && typeof value === "bigint" && Number.isSafeInteger(Number(value))) return Number(value);
    if (!nested) return parse(textOf(value));
    // An object may have a field named `constructor`.
    if (Object.getPrototypeOf(value) === type.prototype) return value;
    throw new Error(`is not an ${type.name}. Change the column's type.`);
  };
}

function textOf(value: unknown): string {
  if (typeof value !== "object") return String(value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array && isUtf8(value)) return Buffer.from(value).toString();
  throw new Error(
    "is binary or nested. To get it as it is, list the columns by name alone, or give a nested one the type Object or Array.",
  );
}
