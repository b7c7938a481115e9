import { inspect } from "node:util";
import { cellProblem } from "../../columns/cell-types.ts";
import type { ColumnBatch, RecordBatch } from "../../reader.ts";
import type { StoredColumn } from "./columns.ts";
import { Unconverted } from "./nested.ts";
import { type BlankMaker, blankMaker, type RowMaker, TYPE_NAMES } from "./row-maker.ts";
import type { Arena, Stored } from "./typed-arrays.ts";
import { entriesOf } from "./typed-arrays.ts";

interface Batch {
  /** In the file. */
  readonly firstRow: number;
  readonly rows: number;
  /** Of one row. */
  readonly size: number;
  readonly arena: Arena;
}

export const SLICE_ROWS = 16_384;

const IN_ORDER = new Int32Array(SLICE_ROWS).map((_, at) => at);

/** Builds records from a slice of each column, one at a time. */
export class ParquetRows implements RecordBatch {
  record: unknown;
  problem: string | undefined;
  readonly size: number;
  private readonly stored: readonly StoredColumn[];
  private readonly slices: readonly Stored[];
  /** Made for the first record. */
  private values: readonly ArrayLike<unknown>[] = [];
  private readonly batch: Batch;
  private readonly blank: BlankMaker;
  private readonly maker: RowMaker | undefined;
  row = -1;

  constructor(
    columns: readonly StoredColumn[],
    slices: readonly Stored[],
    batch: Batch,
    maker?: RowMaker,
    blank: BlankMaker = blankMaker(columns),
  ) {
    this.maker = maker;
    this.stored = columns;
    this.slices = slices;
    this.batch = batch;
    this.blank = blank;
    this.size = batch.size;
  }

  get offset(): number {
    return this.batch.firstRow + this.row;
  }

  next(): boolean {
    if (this.row + 1 >= this.batch.rows) return false;
    const row = ++this.row;
    if (row === 0) this.takeValues();
    this.problem = undefined;
    try {
      this.record = this.maker?.(this.stored, this.values, row);
    } catch {
      // Going cell by cell finds what is wrong.
      this.record = undefined;
    }
    if (this.record === undefined) this.readCells(row);
    return true;
  }

  columns(): ColumnBatch | undefined {
    const { stored, batch } = this;
    if (!this.maker) return undefined;
    const fields = stored.map(({ name, isDay = false, type }, at) => ({
      name,
      isDay: isDay && !type && areUsualDays(this.slices[at]!.values),
    }));
    try {
      const columns = stored.map((column, at) => {
        const slice = this.slices[at]!;
        if (fields[at]!.isDay || isReady(column, slice))
          return { values: slice.values, indexes: slice.indexes ?? IN_ORDER };
        return { values: cellsOf(column, entriesOf(slice, batch.arena)), indexes: IN_ORDER };
      });
      return { count: batch.rows, cursor: this, fields, columns };
    } catch {
      // Stepping tells which record it is.
      return undefined;
    }
  }

  private takeValues(): void {
    this.values = this.slices.map((slice) => entriesOf(slice, this.batch.arena));
  }

  private readCells(row: number): void {
    const { stored: columns, values } = this;
    const record = this.blank();
    for (let at = 0; at < columns.length; at++) {
      const { name, nested, convert, cast } = columns[at]!;
      let value = values[at]![row];
      try {
        if (convert !== undefined && value !== null) value = convert(value as never);
        else if (nested !== undefined && value instanceof Unconverted) {
          const { part, error } = value;
          value = part;
          throw error;
        }
        if (cast !== undefined) value = cast(value);
      } catch (error) {
        this.problem ??= cellProblem(value, name, error);
      }
      record[name] = value;
    }
    this.record = this.problem === undefined ? record : inspect(record, { breakLength: Number.POSITIVE_INFINITY });
  }
}

/** Whether a Date holds each. */
function areUsualDays(days: ArrayLike<unknown>): boolean {
  for (let at = 0; at < days.length; at++) if (Math.abs(days[at] as number) > 100_000_000) return false;
  return true;
}

/** The values, most of them dictionaries, that have their column's type. */
const ofTheirType = new WeakSet<object>();

/** Whether the stored values are what the records have. */
function isReady({ type, convert, cast }: StoredColumn, { values }: Stored): boolean {
  if (convert || !cast) return !convert;
  if (!ofTheirType.has(values) && areAll(values, TYPE_NAMES.get(type))) ofTheirType.add(values);
  return ofTheirType.has(values);
}

function cellsOf({ convert, cast }: StoredColumn, values: ArrayLike<unknown>): ArrayLike<unknown> {
  const cells = new Array<unknown>(values.length);
  for (let at = 0; at < cells.length; at++) {
    const value = convert && values[at] !== null ? convert(values[at] as never) : values[at];
    cells[at] = cast ? cast(value) : value;
  }
  return cells;
}

function areAll(values: ArrayLike<unknown>, typeName: string | undefined): boolean {
  if (!Array.isArray(values)) return typeof values[0] === typeName;
  if (typeName !== "string") return values.every((value) => typeof value === typeName);
  // A test against a literal is several times faster, and most such columns are text.
  for (let at = 0; at < values.length; at++) if (typeof values[at] !== "string") return false;
  return true;
}
