import {
  addExactly,
  EMPTY_SUM,
  type ExactSum,
  mergeSums,
  SAFE_TO_ADD,
  sumOfTwo,
} from "../../api/aggregators/exact-sum.ts";
import type { Adds } from "../../api/aggregators/totals.ts";
import type { Key } from "../../api/key.ts";
import type { Numeric } from "../../api/values/decimal.ts";
import type { Blocks } from "../codec/records.ts";
import { ValueCopier, writeValue } from "../codec/value-writer.ts";
import { errorForKey } from "../merge/groups.ts";
import type { Shuffle } from "../shuffle.ts";
import type { Collected, Collector } from "./collector.ts";
import { KeyTable } from "./key-table.ts";
import type { SortBuffer } from "./sort-buffer.ts";

/** About what an entry of `rest` takes. */
const REST_BYTES = 160;

/** A key's state is its rounded sum, the sum of its rounding errors, and the number of its `rest`, if not 0. */
const ERRORS = 8;
const REST = 16;

/**
 * Gives the states that `StateCollector` would for `sum()` and `count()`, several times faster. Adding an ordinary
 * number cannot fail, so it can wait until a queue of keys is looked up, and needs no object for each key.
 */
export class SumCollector implements Collector {
  readonly combines = true;
  private readonly buffer: SortBuffer;
  private readonly table: KeyTable;
  private readonly counting: boolean;
  private readonly copier = new ValueCopier();
  /** What a state cannot hold: bigints, decimals, huge numbers, and the rounding errors of the errors. */
  private rest: ExactSum[] = [];
  private pairs = 0;
  private valueBytes = 0;

  constructor(shuffle: Shuffle, buffer: SortBuffer, adds: Adds) {
    this.buffer = buffer;
    this.table = new KeyTable(shuffle, buffer);
    this.counting = adds === "one";
  }

  add(key: Key, value: unknown): boolean {
    const amount = this.counting ? 1 : value;
    if (typeof amount !== "number" || !(Math.abs(amount) < SAFE_TO_ADD)) return this.addRare(key, value);
    // Adding 0 turns a value of -0 into 0, so that it does not pass for an empty sum.
    return this.enqueue(key, value, amount + 0) && this.addQueued();
  }

  private enqueue(key: Key, value: unknown, amount: number): boolean {
    const bytes = this.copier.measure(value);
    const full = this.table.enqueue(key, value, amount);
    this.valueBytes += bytes;
    return full;
  }

  private addRare(key: Key, value: unknown): boolean {
    if (value === null) return this.enqueue(key, value, EMPTY_SUM) && this.addQueued();
    const add = (sum: ExactSum): ExactSum => {
      try {
        return addExactly(sum, value as Numeric);
      } catch (error) {
        throw errorForKey(error, "aggregate", key);
      }
    };
    // A value that is no number is refused before its key is taken in.
    add(EMPTY_SUM);
    const turn = this.table.queued;
    this.enqueue(key, value, EMPTY_SUM);
    const full = this.addQueued();
    this.changeRest(turn, add);
    return full;
  }

  /** Returns whether it is time to spill. */
  private addQueued(): boolean {
    const { kernels } = this.buffer;
    const count = this.table.lookUp();
    this.pairs += count;
    if (kernels.addAmounts(count) !== 0) {
      for (let turn = 0; turn < count; turn++) {
        const lost = kernels.lostAt(turn);
        if (lost !== 0) this.changeRest(turn, (rest) => addExactly(rest, lost));
      }
    }
    return REST_BYTES * this.rest.length >= this.table.room;
  }

  /** For a key of the last queue. */
  private changeRest(turn: number, change: (rest: ExactSum) => ExactSum): void {
    const { view } = this.buffer.records;
    const at = this.buffer.kernels.placeAt(turn) + REST;
    if (view.getInt32(at, true) === 0) view.setInt32(at, this.rest.push(EMPTY_SUM), true);
    const index = view.getInt32(at, true) - 1;
    this.rest[index] = change(this.rest[index]!);
  }

  /** Whether the kernels can encode every state by themselves. */
  private get fitsKernels(): boolean {
    return this.rest.length === 0 && this.table.onlyTypes === 0;
  }

  finish(): Collected {
    this.addQueued();
    const { pairs, table, buffer } = this;
    buffer.kernels.settle();
    const bytes = this.fitsKernels ? buffer.kernels.encodeSums(buffer.end) : buffer.end;
    return { pairs, pairBytes: table.keyBytes + this.valueBytes, bytes };
  }

  blocks(partition: number): Blocks {
    if (this.fitsKernels) return this.buffer.blocks(partition);
    return this.table.blocks(partition, (view, place, out) => writeValue(out, this.stateOf(view, place), 0));
  }

  private stateOf(view: DataView, place: number): ExactSum {
    const sum = sumOfTwo(view.getFloat64(place, true), view.getFloat64(place + ERRORS, true));
    const rest = view.getInt32(place + REST, true);
    return rest === 0 ? sum : mergeSums(sum, this.rest[rest - 1]!);
  }

  clear(): void {
    this.table.clear();
    this.rest = [];
    this.pairs = 0;
    this.valueBytes = 0;
  }
}
