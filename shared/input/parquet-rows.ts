import { isUtf8 } from "node:buffer";
import { inspect } from "node:util";
import type { SchemaElement, SchemaTree } from "hyparquet";
import type { CellType } from "../api/formats.ts";
import { blankRecord, type Column, cellParser, cellProblem, emptyCell } from "./cell-types.ts";
import type { Records } from "./reader.ts";

export interface StoredColumn extends Column {
  /** What the library is told the column is: its own element, then those nested in it. */
  readonly schema: readonly SchemaElement[];
  convert(value: unknown): unknown;
}

interface Batch {
  /** Of the row group, in the file. */
  readonly firstRow: number;
  /** In the row group. */
  readonly start: number;
  readonly end: number;
  readonly size: number;
}

/** A value that already has the column's type passes as it is. Any other is converted from its text, like a CSV cell. */
export function storedColumn(column: Column, { element, children }: SchemaTree): StoredColumn {
  const { type, optional } = column;
  const decimal = element.converted_type === "DECIMAL" || element.logical_type?.type === "DECIMAL";
  // The library would round a decimal to a double before its digits could be checked or kept.
  const readAs = decimal ? { ...element, converted_type: undefined, logical_type: undefined } : element;
  const scale = element.logical_type?.type === "DECIMAL" ? element.logical_type.scale : (element.scale ?? 0);
  const parse = cellParser(decimal ? { ...column, type: type ?? Number } : column, { decimal: "." });
  const asNumber = (type ?? Number) === Number && scale <= 22;
  const divisor = Number(`1e${scale}`);
  const ticks = ticksPerSecond(element);
  const convert = (value: unknown): unknown => {
    if (value === null || value === undefined) {
      if (type && !optional) throw emptyCell(type);
      return null;
    }
    if (decimal) {
      // Both operands are exact, so the quotient is the nearest double.
      const exact = asNumber && typeof value !== "object" && Number.isSafeInteger(Number(value));
      return exact ? Number(value) / divisor : parse(decimalText(value as Unscaled, scale));
    }
    if (ticks) return parse(timeText(Number(value), ticks));
    if (!type || hasType(value, type)) return value;
    if (type === Number && typeof value === "bigint" && Number.isSafeInteger(Number(value))) return Number(value);
    return parse(textOf(value));
  };
  return { ...column, schema: [readAs, ...children.flatMap(elementsOf)], convert };
}

function elementsOf({ element, children }: SchemaTree): SchemaElement[] {
  return [element, ...children.flatMap(elementsOf)];
}

/** Of a time of day, which the library gives as a bare count. Undefined for other types. */
function ticksPerSecond({ logical_type: logical, converted_type: converted }: SchemaElement): number | undefined {
  const units: Record<string, number> = { TIME_MILLIS: 1e3, TIME_MICROS: 1e6, TIME_NANOS: 1e9 };
  return units[logical?.type === "TIME" ? `TIME_${logical.unit}` : `${converted}`];
}

function timeText(count: number, ticks: number): string {
  const seconds = Math.floor(count / ticks);
  const clock = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) =>
    `${Math.floor(part)}`.padStart(2, "0"),
  );
  const fraction = `${ticks + (count % ticks)}`.slice(1).replace(/0+$/, "");
  return `${clock.join(":")}${fraction && `.${fraction}`}`;
}

function hasType(value: unknown, type: CellType): boolean {
  return (value as object).constructor === type;
}

function textOf(value: unknown): string {
  if (typeof value !== "object") return String(value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array && isUtf8(value)) return Buffer.from(value).toString();
  throw new Error(
    "is binary or nested. To get it as it is, list the columns by name alone: parquet({ columns: [...] }).",
  );
}

type Unscaled = number | bigint | Uint8Array;

function decimalText(stored: Unscaled, scale: number): string {
  const unscaled =
    stored instanceof Uint8Array
      ? BigInt.asIntN(stored.length * 8, BigInt(`0x0${Buffer.from(stored).toString("hex")}`))
      : stored;
  if (scale === 0) return `${unscaled}`;
  const digits = `${unscaled < 0 ? -unscaled : unscaled}`.padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Builds records from a row group's columns, one at a time. */
export class ParquetRows implements Records {
  record: unknown;
  problem: string | undefined;
  readonly size: number;
  private readonly columns: readonly StoredColumn[];
  private readonly values: readonly ArrayLike<unknown>[];
  private readonly batch: Batch;
  private readonly blank: Record<string, unknown>;
  private row: number;

  constructor(columns: readonly StoredColumn[], values: readonly ArrayLike<unknown>[], batch: Batch) {
    this.columns = columns;
    this.values = values;
    this.batch = batch;
    this.blank = blankRecord(columns);
    this.row = batch.start - 1;
    this.size = batch.size;
  }

  get offset(): number {
    return this.batch.firstRow + this.row;
  }

  next(): boolean {
    if (this.row + 1 >= this.batch.end) return false;
    const { columns, values } = this;
    const row = ++this.row;
    const record = { ...this.blank };
    this.problem = undefined;
    for (let at = 0; at < columns.length; at++) {
      const column = columns[at]!;
      const value = values[at]![row];
      try {
        record[column.name] = column.convert(value);
      } catch (error) {
        this.problem ??= cellProblem(value, column.name, error);
        record[column.name] = value;
      }
    }
    this.record = this.problem === undefined ? record : inspect(record, { breakLength: Number.POSITIVE_INFINITY });
    return true;
  }
}
