import type { Adds } from "../api/aggregators.ts";
import { addExactly, EMPTY_SUM, type ExactSum, mergeSums, roundingError } from "../api/exact-sum.ts";
import type { Key } from "../api/job.ts";
import type { Collected, Collector } from "./collector.ts";
import { errorForKey } from "./groups.ts";
import { KeyTable } from "./key-table.ts";
import type { Blocks } from "./records.ts";
import type { Shuffle } from "./shuffle.ts";
import { OVERSHOOT, type SortBuffer } from "./sort-buffer.ts";
import { ValueCopier, writeValue } from "./values.ts";

/** No task can emit enough numbers smaller than this to overflow their sum. */
const SAFE = 1e290;
/** About what an entry of `rest` takes. */
const REST_BYTES = 160;

/**
 * Gives the states that `StateCollector` would for `sum()` and `count()`, several times faster. Adding an ordinary
 * number cannot fail, so it can wait until a queue of keys is looked up, and needs no object for each key.
 */
export class SumCollector implements Collector {
  private readonly buffer: SortBuffer;
  private readonly table: KeyTable;
  private readonly counting: boolean;
  private readonly copier = new ValueCopier();
  /** What to add for each key in the table's queue. */
  private readonly amounts = new Float64Array(OVERSHOOT);
  /** For each key, the rounded sum and the sum of its rounding errors. */
  private sums = new Float64Array(0);
  /** What those two cannot hold: bigints, huge numbers, and the rounding errors of the errors. */
  private readonly rest = new Map<number, ExactSum>();
  private pairs = 0;
  private valueBytes = 0;

  constructor(shuffle: Shuffle, buffer: SortBuffer, adds: Adds) {
    this.buffer = buffer;
    this.table = new KeyTable(shuffle, buffer);
    this.counting = adds === "one";
  }

  add(key: Key, value: unknown): boolean {
    const amount = this.counting ? 1 : value;
    if (typeof amount !== "number" || !(Math.abs(amount) < SAFE)) return this.addRare(key, value);
    return this.enqueue(key, value, amount) && this.addQueued();
  }

  private enqueue(key: Key, value: unknown, amount: number): boolean {
    const bytes = this.copier.measure(value);
    this.amounts[this.table.queued] = amount;
    const full = this.table.enqueue(key, value);
    this.pairs++;
    this.valueBytes += bytes;
    return full;
  }

  private addRare(key: Key, value: unknown): boolean {
    const add = (sum: ExactSum): ExactSum => {
      try {
        return addExactly(sum, value as number | bigint);
      } catch (error) {
        throw errorForKey(error, "aggregate", key);
      }
    };
    // A value that is no number is refused before its key is taken in.
    add(EMPTY_SUM);
    const place = this.table.queued;
    this.enqueue(key, value, EMPTY_SUM);
    const full = this.addQueued();
    const number = this.table.numbers[place]!;
    this.rest.set(number, add(this.rest.get(number) ?? EMPTY_SUM));
    return full;
  }

  /** Returns whether it is time to spill. */
  private addQueued(): boolean {
    const { table, amounts } = this;
    const count = table.lookUp();
    if (2 * table.size > this.sums.length) this.grow();
    const { sums } = this;
    for (let i = 0; i < count; i++) {
      const at = 2 * table.numbers[i]!;
      const error = roundingError(sums[at]!, amounts[i]!);
      sums[at]! += amounts[i]!;
      if (error === 0) continue;
      const lost = roundingError(sums[at + 1]!, error);
      sums[at + 1]! += error;
      if (lost !== 0) this.rest.set(at / 2, addExactly(this.rest.get(at / 2) ?? EMPTY_SUM, lost));
    }
    return 16 * table.size + REST_BYTES * this.rest.size >= table.room;
  }

  private grow(): void {
    const sums = new Float64Array(3 * this.table.size).fill(EMPTY_SUM, this.sums.length);
    sums.set(this.sums);
    this.sums = sums;
  }

  finish(): Collected {
    this.addQueued();
    const { pairs, table } = this;
    return { pairs, pairBytes: table.keyBytes + this.valueBytes, bytes: this.buffer.end + 16 * table.size };
  }

  blocks(partition: number): Blocks {
    return this.table.blocks(partition, (number, out) => writeValue(out, this.stateOf(number), 0));
  }

  private stateOf(number: number): ExactSum {
    const high = this.sums[2 * number]!;
    const low = this.sums[2 * number + 1]!;
    const error = roundingError(high, low);
    const sum = error === 0 ? high + low : [error, high + low];
    const rest = this.rest.size > 0 ? this.rest.get(number) : undefined;
    return rest === undefined ? sum : mergeSums(sum, rest);
  }

  clear(): void {
    this.table.clear();
    this.sums.fill(EMPTY_SUM);
    this.rest.clear();
    this.pairs = 0;
    this.valueBytes = 0;
  }
}
