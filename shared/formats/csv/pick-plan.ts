import type { CellType } from "../../api/column-types.ts";
import type { CsvOptions } from "../../api/formats.ts";
import type { Column } from "../columns/cell-types.ts";
import { MOST_FIELDS, NO_BYTE } from "../text/kernels/memory-map.ts";
import { encodePlan } from "../text/kernels/pick.ts";
import type { PickPlan } from "../text/picked-lines.ts";
import { type Conversion, type PickedColumn, recordMaker } from "../text/record-maker.ts";
import type { CsvLayout } from "./header.ts";

/** What `text/kernels/assembly/csv.ts` needs to know of a file. Undefined if it cannot read such a file. */
export function csvPickPlan(
  layout: CsvLayout,
  options: CsvOptions,
  parsers: readonly CellType[],
): PickPlan | undefined {
  const { syntax, header, width, emptyFrom = width, positions } = layout;
  const stored = positions.filter((position) => position !== undefined);
  // The kernel has room for each cell's text once.
  if (new Set(stored).size < stored.length || Math.max(width, positions.length) > MOST_FIELDS) return undefined;
  if (width === 0 || syntax.delimiter > "\x7f" || (options.quote === false && options.escape === '"')) return undefined;
  const columns = layout.columns.map((column) => ({ ...column, takes: takenBy(column, options) }));
  const encoded = encodePlan([
    byteOf(syntax.delimiter),
    byteOf(options.quote === false ? undefined : '"'),
    byteOf(options.escape),
    byteOf(options.comment),
    // Among semicolons, a point may group thousands.
    byteOf(options.decimal ?? (syntax.delimiter === ";" ? undefined : ".")),
    Number(syntax.spaced),
    width,
    emptyFrom,
    Number(header.length > 1),
    header[0] ?? "",
    columns.length,
    ...columns.flatMap(({ takes }, at) => [positions[at] ?? -1, Number(takes === "numbers")]),
  ]);
  return encoded && { kernel: "pickCsv", encoded, make: recordMaker(columns), conversions: parsers as Conversion[] };
}

function takenBy({ type = String, optional }: Column, { nulls }: CsvOptions): PickedColumn["takes"] {
  if (type === Number) return nulls?.some((cell) => /\d/.test(cell)) ? "none" : "numbers";
  if (type !== String || nulls) return "none";
  return optional ? "filled strings" : "strings";
}

function byteOf(text: string | undefined): number {
  return text === undefined ? NO_BYTE : Buffer.from(text)[0]!;
}
