import { objectCode } from "../../columns/object-code.ts";
import type { StoredColumn } from "./columns.ts";

/** Makes the record of one row. It throws if a value does not fit its column, without saying which. */
export type RowMaker = (columns: readonly StoredColumn[], values: readonly ArrayLike<unknown>[], row: number) => object;

export type BlankMaker = () => Record<string, unknown>;

/** V8 does not optimise a larger function. */
const MOST_COLUMNS = 200;
const MOST_MAKERS = 64;

export const TYPE_NAMES = new Map<unknown, string>([
  [String, "string"],
  [Number, "number"],
  [BigInt, "bigint"],
  [Boolean, "boolean"],
]);

/** Files with the same columns share one, so that V8 optimises it once. */
const makers = new Map<string, unknown>();

/** Setting fields by name in a loop is several times slower, so the code is written for the columns. */
export function rowMaker(columns: readonly StoredColumn[]): RowMaker | undefined {
  if (columns.length > MOST_COLUMNS || columns.some(({ nested }) => nested)) return undefined;
  const record = objectCode(columns.map(({ name }, at) => [name, `v${at}`]));
  return compiled(`${columns.map(statementsOf).join("")} return ${record};`) as RowMaker;
}

/** Makes a record with every field in place. A spread of a blank record takes ten times as long past a few hundred fields. */
export function blankMaker(columns: readonly StoredColumn[]): BlankMaker {
  return compiled(`return ${objectCode(columns.map(({ name }) => [name, "null"]))};`) as BlankMaker;
}

function compiled(code: string): unknown {
  if (!makers.has(code)) {
    if (makers.size === MOST_MAKERS) makers.clear();
    makers.set(code, new Function("columns", "values", "row", code));
  }
  return makers.get(code);
}

function statementsOf({ type, convert, cast }: StoredColumn, at: number): string {
  const value = `v${at}`;
  const typeName = TYPE_NAMES.get(type);
  return [
    `let ${value} = values[${at}][row];`,
    convert ? `if (${value} !== null) ${value} = columns[${at}].convert(${value});` : "",
    cast && typeName ? `if (typeof ${value} !== "${typeName}")` : "",
    cast ? `${value} = columns[${at}].cast(${value});` : "",
  ].join(" ");
}
