import { isUtf8 } from "node:buffer";
import type { CellType, DeclaredType } from "../../api/column-types.ts";
import type { CsvOptions } from "../../api/formats.ts";
import { messageOf } from "../../base/errors.ts";
import { parseExactly } from "../json/parse-exactly.ts";
import { blankRecord, type Column, cellParser, columnOf, emptyCell, listColumns } from "./cell-types.ts";
import { foldName } from "./column-names.ts";
import { checkedInt32, dayOf } from "./declared-cells.ts";

export type Cast = (value: unknown) => unknown;

/**
 * For formats that store values with types. A value that already has the column's type passes as it is. Any other is
 * converted from its text, like a CSV cell. Undefined for a column that was only named.
 */
export function castOf(column: Column): Cast | undefined {
  const { type, optional } = column;
  if (!type) return undefined;
  if (typeof type === "object") return declaredCast(column, type);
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

/** Converts a column's cells in a text file, where a list or a struct is written as JSON. */
export function textCast(column: Column, options: CsvOptions): CellType {
  return isNested(column) ? castOf(column)! : cellParser(column, options);
}

export function isNested({ type }: Column): boolean {
  return typeof type === "object" && (type.kind === "list" || type.kind === "struct");
}

function declaredCast(column: Column, type: DeclaredType): Cast {
  const nested = isNested(column);
  const cast =
    type.kind === "list"
      ? listCast(columnOf("element", type.element))
      : type.kind === "struct"
        ? structCast(listColumns(type.fields))
        : scalarCast(column, type);
  return (value) => {
    const given = nested && typeof value === "string" ? valueOfJson(value) : value;
    if (given !== null) return cast(given);
    if (column.optional) return null;
    throw emptyCell(type);
  };
}

function scalarCast(column: Column, { kind }: DeclaredType): Cast {
  const parse = cellParser(column, { decimal: "." });
  return (value) => {
    if (kind === "int32" && typeof value === "number") return checkedInt32(value);
    if (kind === "date" && value instanceof Date) return dayOf(value);
    if (kind === "bytes" && value instanceof Uint8Array) return value;
    if (kind === "bytes" && value === "") return new Uint8Array();
    return parse(textOf(value));
  };
}

function listCast(element: Column): Cast {
  const cast = castOf(element)!;
  return (value) => {
    if (!Array.isArray(value)) throw new Error("is not a list. Change the column's type.");
    return value.map((item, at) => castInside(cast, item, at));
  };
}

/** As with columns, other fields are left out, and an optional one that is missing is null. */
function structCast(fields: readonly Column[]): Cast {
  const casts = fields.map((field) => castOf(field)!);
  const blank = blankRecord(fields);
  return (value) => {
    if (Object.getPrototypeOf(value) !== Object.prototype)
      throw new Error("is not a struct. Change the column's type.");
    const stored = value as Record<string, unknown>;
    const record = { ...blank };
    for (const [at, { name }] of fields.entries()) {
      const key = Object.hasOwn(stored, name)
        ? name
        : Object.keys(stored).find((other) => foldName(other) === foldName(name));
      record[name] = castInside(casts[at]!, key === undefined ? null : stored[key], name);
    }
    return record;
  };
}

function castInside(cast: Cast, value: unknown, place: number | string): unknown {
  try {
    return cast(value);
  } catch (error) {
    throw new Error(
      `has ${typeof place === "number" ? `an element ${place}` : `a field ${place}`} that ${messageOf(error)}`,
    );
  }
}

function valueOfJson(text: string): unknown {
  try {
    return text.trim() === "" ? null : parseExactly(text);
  } catch {
    throw new Error("is not JSON, as a list or a struct must be in text. Change the column's type.");
  }
}

function textOf(value: unknown): string {
  if (typeof value !== "object") return String(value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array && isUtf8(value)) return Buffer.from(value).toString();
  throw new Error(
    "is binary or nested. To get it as it is, list the columns by name alone, or give a nested one the type Object or Array.",
  );
}
