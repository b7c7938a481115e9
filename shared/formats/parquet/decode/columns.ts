import { isUtf8 } from "node:buffer";
import type { SchemaTree } from "hyparquet/src/types.js";
import { RunError } from "../../../base/errors.ts";
import { type Column, cellParser, emptyCell } from "../../columns/cell-types.ts";
import { findColumns, hasColumns } from "../../columns/column-names.ts";
import { NestedColumn } from "./nested.ts";
import { countLeaves, isLeaf, type Leaf, leavesOf } from "./schema.ts";
import { annotationOf, type Conversion, conversionOf } from "./values.ts";

/** A column that the job asked for, as one file stores it. */
export interface StoredColumn extends Column {
  /** Empty for an optional column that the file lacks. */
  readonly leaves: readonly Leaf[];
  /** The position of the first of them among all the file's leaves. */
  readonly firstLeaf: number;
  /** Undefined for a column of plain values. */
  readonly nested: NestedColumn | undefined;
  readonly convert: Conversion | undefined;
  /** Gives a converted value, or a null, the type that the job asked for. */
  readonly cast: ((value: unknown) => unknown) | undefined;
}

export function selectColumns(
  fields: readonly SchemaTree[],
  wanted: Column[] | undefined,
  path: string,
): StoredColumn[] {
  const names = fields.map(({ element }) => element.name);
  const firstLeaves = [0];
  for (const field of fields) firstLeaves.push(firstLeaves.at(-1)! + countLeaves(field));
  const stored = (column: Column, at: number): StoredColumn => storedColumn(column, fields[at]!, firstLeaves[at]!);
  if (!wanted) return names.map((name, at) => stored({ name }, at));
  const present = hasColumns(names, wanted)
    ? wanted
    : wanted.filter((column) => !column.optional || names.includes(column.name) || hasColumns(names, [column]));
  const positions = findColumns(names, present, (fault) => {
    throw new RunError(`${path}: ${fault} Change parquet({ columns }).`, { file: path });
  });
  const found = new Map(present.map((column, at) => [column, stored(column, positions[at]!)]));
  return wanted.map((column) => found.get(column) ?? absentColumn(column));
}

function absentColumn(column: Column): StoredColumn {
  return { ...column, leaves: [], firstLeaf: 0, nested: undefined, convert: undefined, cast: undefined };
}

function storedColumn(column: Column, field: SchemaTree, firstLeaf: number): StoredColumn {
  const flat = isLeaf(field) && field.element.repetition_type !== "REPEATED";
  const exact = column.type !== undefined && column.type !== Number && column.type !== Date;
  const isDecimal = annotationOf(field.element) === "DECIMAL";
  return {
    ...column,
    leaves: leavesOf(field),
    firstLeaf,
    nested: flat ? undefined : new NestedColumn(field),
    convert: flat ? conversionOf(field, exact || (isDecimal && column.type === Date)) : undefined,
    cast: castOf(column),
  };
}

/** A value that already has the column's type passes as it is. Any other is converted from its text, like a CSV cell. */
function castOf(column: Column): StoredColumn["cast"] {
  const { type, optional } = column;
  if (!type) return undefined;
  const parse = cellParser(column, { decimal: "." });
  return (value) => {
    if (value === null) {
      if (optional) return null;
      throw emptyCell(type);
    }
    if ((value as object).constructor === type) return value;
    if (type === Number && typeof value === "bigint" && Number.isSafeInteger(Number(value))) return Number(value);
    return parse(textOf(value));
  };
}

function textOf(value: unknown): string {
  if (typeof value !== "object") return String(value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array && isUtf8(value)) return Buffer.from(value).toString();
  throw new Error(
    "is binary or nested. To get it as it is, list the columns by name alone: parquet({ columns: [...] }).",
  );
}
