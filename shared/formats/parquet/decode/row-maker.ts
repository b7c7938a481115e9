import type { StoredColumn } from "./columns.ts";

/** Makes the record of one row. It throws if a value does not fit its column, without saying which. */
export type RowMaker = (columns: readonly StoredColumn[], values: readonly ArrayLike<unknown>[], row: number) => object;

/** V8 does not optimise a larger function. */
const MOST_COLUMNS = 200;
const MOST_MAKERS = 64;

const TYPE_NAMES = new Map<unknown, string>([
  [String, "string"],
  [Number, "number"],
  [BigInt, "bigint"],
  [Boolean, "boolean"],
]);

/** Files with the same columns share one, so that V8 optimises it once. */
const makers = new Map<string, RowMaker>();

/** An object literal is several times faster than setting fields by name in a loop, so the code is written for the columns. */
export function rowMaker(columns: readonly StoredColumn[]): RowMaker | undefined {
  if (columns.length > MOST_COLUMNS || columns.some(({ name, nested }) => nested || name === "__proto__")) {
    return undefined;
  }
  const fields = columns.map(({ name }, at) => `${JSON.stringify(name)}: v${at}`);
  const code = `${columns.map(statementsOf).join("")} return { ${fields.join(", ")} };`;
  let maker = makers.get(code);
  if (!maker) {
    if (makers.size === MOST_MAKERS) makers.clear();
    maker = new Function("columns", "values", "row", code) as RowMaker;
    makers.set(code, maker);
  }
  return maker;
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
