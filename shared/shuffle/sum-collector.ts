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

/** A key's state is two floats: its rounded sum, and the sum of its rounding errors. */
const ERRORS = 8;
const BLANK = Buffer.alloc(16);
BLANK.writeDoubleLE(EMPTY_SUM);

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
  /** By place, what a state cannot hold: bigints, huge numbers, and the rounding errors of the errors. */
  private readonly rest = new Map<number, ExactSum>();
  private pairs = 0;
  private valueBytes = 0;

  constructor(shuffle: Shuffle, buffer: SortBuffer, adds: Adds) {
    this.buffer = buffer;
    this.table = new KeyTable(shuffle, buffer, BLANK);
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
    const turn = this.table.queued;
    this.enqueue(key, value, EMPTY_SUM);
    const full = this.addQueued();
    const place = this.table.places[turn]!;
    this.rest.set(place, add(this.rest.get(place) ?? EMPTY_SUM));
    return full;
  }

  /** Returns whether it is time to spill. */
  private addQueued(): boolean {
    const { table, amounts } = this;
    const count = table.lookUp();
    const { places } = table;
    const { view } = this.buffer.records;
    for (let i = 0; i < count; i++) {
      const place = places[i]!;
      const sum = view.getFloat64(place, true);
      view.setFloat64(place, sum + amounts[i]!, true);
      const error = roundingError(sum, amounts[i]!);
      if (error !== 0) this.addError(place, error);
    }
    return REST_BYTES * this.rest.size >= table.room;
  }

  private addError(place: number, error: number): void {
    const { view } = this.buffer.records;
    const errors = view.getFloat64(place + ERRORS, true);
    view.setFloat64(place + ERRORS, errors + error, true);
    const lost = roundingError(errors, error);
    if (lost !== 0) this.rest.set(place, addExactly(this.rest.get(place) ?? EMPTY_SUM, lost));
  }

  finish(): Collected {
    this.addQueued();
    const { pairs, table } = this;
    return { pairs, pairBytes: table.keyBytes + this.valueBytes, bytes: this.buffer.end };
  }

  blocks(partition: number): Blocks {
    return this.table.blocks(partition, (place, out) => writeValue(out, this.stateOf(place), 0));
  }

  private stateOf(place: number): ExactSum {
    const { view } = this.buffer.records;
    const high = view.getFloat64(place, true);
    const low = view.getFloat64(place + ERRORS, true);
    const error = roundingError(high, low);
    const sum = low === 0 ? high : error === 0 ? high + low : [error, high + low];
    const rest = this.rest.size > 0 ? this.rest.get(place) : undefined;
    return rest === undefined ? sum : mergeSums(sum, rest);
  }

  clear(): void {
    this.table.clear();
    this.rest.clear();
    this.pairs = 0;
    this.valueBytes = 0;
  }
}
