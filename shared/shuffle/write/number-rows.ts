import { isDeepStrictEqual } from "node:util";
import type { AnyAggregator } from "../../api/aggregator.ts";
import { EMPTY_SUM, type ExactSum, roundingError, sumOfTwo } from "../../api/aggregators/exact-sum.ts";
import { keepsOf } from "../../api/aggregators/marks.ts";
import { addsOf } from "../../api/aggregators/totals.ts";

const SUM = 0;
const COUNT = 1;
const MEAN = 2;
const LEAST = 3;
const GREATEST = 4;
const KINDS = { value: SUM, one: COUNT, "sum and count": MEAN, least: LEAST, greatest: GREATEST };

/** By kind. A sum is two floats: the rounded sum, and the sum of its rounding errors. */
const EMPTY_CELLS = [[EMPTY_SUM, 0], [0], [EMPTY_SUM, 0, 0], [Number.NaN], [Number.NaN]];

/** The states of built-in aggregators that have had only numbers: a row of floats for each key, and no objects. */
export class NumberRows {
  count = 0;
  private readonly kinds: Uint8Array;
  private readonly starts: Int32Array;
  private readonly emptyRow: Float64Array;
  private readonly width: number;
  private cells: Float64Array;

  /** Undefined unless every one of the aggregators can be kept so. */
  static of(aggregators: readonly AnyAggregator[]): NumberRows | undefined {
    const marks = aggregators.map((aggregator) => addsOf(aggregator) ?? keepsOf(aggregator));
    if (marks.length === 0 || marks.includes(undefined)) return undefined;
    const rows = new NumberRows(marks.map((mark) => KINDS[mark!]));
    rows.append();
    // A job may have built an aggregator of its own around a built-in `add`.
    const startAlike = aggregators.every((each, field) => isDeepStrictEqual(each.start(), rows.stateOf(0, field)));
    rows.count = 0;
    return startAlike ? rows : undefined;
  }

  private constructor(kinds: readonly number[]) {
    const row: number[] = [];
    this.kinds = Uint8Array.from(kinds);
    this.starts = Int32Array.from(kinds, (kind) => row.push(...EMPTY_CELLS[kind]!) - EMPTY_CELLS[kind]!.length);
    this.emptyRow = Float64Array.from(row);
    this.width = row.length;
    this.cells = new Float64Array(64 * row.length);
  }

  get bytes(): number {
    return Float64Array.BYTES_PER_ELEMENT * this.width * this.count;
  }

  /** Whether the field's aggregator takes no notice of what its values are. */
  counts(field: number): boolean {
    return this.kinds[field] === COUNT;
  }

  append(): void {
    const { width, emptyRow } = this;
    const start = width * this.count++;
    if (start === this.cells.length) {
      const larger = new Float64Array(2 * start);
      larger.set(this.cells);
      this.cells = larger;
    }
    for (let at = 0; at < width; at++) this.cells[start + at] = emptyRow[at]!;
  }

  /**
   * Adds a number to each field of a row, where NaN stands for null. It stops before a field whose sum would lose bits,
   * and returns how many fields it has done.
   */
  add(row: number, amounts: Float64Array, first: number): number {
    const { cells, kinds, starts } = this;
    const start = row * this.width;
    for (let field = 0; field < kinds.length; field++) {
      const amount = amounts[first + field]!;
      if (Number.isNaN(amount)) continue;
      const at = start + starts[field]!;
      const kind = kinds[field];
      const held = cells[at]!;
      if (kind === COUNT) {
        cells[at] = held + 1;
      } else if (kind === LEAST) {
        if (!(held <= amount)) cells[at] = amount;
      } else if (kind === GREATEST) {
        if (!(held >= amount)) cells[at] = amount;
      } else {
        const error = roundingError(held, amount);
        if (roundingError(cells[at + 1]!, error) !== 0) return field;
        // Adding 0 turns a value of -0 into 0, so that it does not pass for an empty sum.
        cells[at] = held + (amount + 0);
        cells[at + 1]! += error;
        if (kind === MEAN) cells[at + 2]!++;
      }
    }
    return kinds.length;
  }

  /** The state as the field's own aggregator has it. */
  stateOf(row: number, field: number): number | ExactSum | [ExactSum, number] | undefined {
    const { cells } = this;
    const at = row * this.width + this.starts[field]!;
    const kind = this.kinds[field];
    const held = cells[at]!;
    if (kind === SUM) return sumOfTwo(held, cells[at + 1]!);
    if (kind === MEAN) return [sumOfTwo(held, cells[at + 1]!), cells[at + 2]!];
    return Number.isNaN(held) ? undefined : held;
  }
}
