import type { AnyAggregator } from "../../api/aggregator.ts";
import { SAFE_TO_ADD } from "../../api/aggregators/exact-sum.ts";
import type { Key } from "../../api/key.ts";
import type { Blocks } from "../codec/records.ts";
import { beginArray, ValueCopier, writeValue } from "../codec/value-writer.ts";
import { errorForKey } from "../merge/groups.ts";
import type { Shuffle } from "../shuffle.ts";
import type { Collected, Collector } from "./collector.ts";
import { heapBytes } from "./heap-bytes.ts";
import { KeyTable } from "./key-table.ts";
import { NumberRows } from "./number-rows.ts";
import { OVERSHOOT, type SortBuffer } from "./sort-buffer.ts";

/** About what an entry of a Map takes. */
const ENTRY_BYTES = 40;

/**
 * Gives the states that `StateCollector` would for `mean()`, `min()`, `max()`, and objects of those, `sum()` and
 * `count()`, several times faster. Ordinary numbers wait until a queue of keys is looked up, and go into rows of
 * floats. A key that meets anything else leaves its row, and the aggregator itself folds its values from then on.
 */
export class NumberCollector implements Collector {
  private readonly buffer: SortBuffer;
  private readonly table: KeyTable;
  private readonly aggregator: AnyAggregator;
  /** Undefined for a single aggregator, which is then the only field. */
  private readonly names: readonly string[] | undefined;
  private readonly fields: readonly AnyAggregator[];
  private readonly rows: NumberRows;
  private readonly copier = new ValueCopier();
  /** For each key of the queue: a number for each field, and its row. */
  private readonly amounts: Float64Array;
  private readonly queuedRows = new Int32Array(OVERSHOOT);
  /** The state of each field, for the keys that have left their rows. */
  private readonly states = new Map<number, unknown[]>();
  private stateBytes = 0;
  private pairs = 0;
  private valueBytes = 0;
  /** An aggregator that threw may have left a state half changed, so the task fails even if the job carries on. */
  private failure: Error | undefined;

  /** Undefined if the job has other aggregators. */
  static of(shuffle: Shuffle, buffer: SortBuffer, aggregator: AnyAggregator): NumberCollector | undefined {
    const aggregate = shuffle.job.aggregate as Record<string, AnyAggregator>;
    const names = typeof aggregate.add === "function" ? undefined : Object.keys(aggregate);
    const fields = names ? Object.values(aggregate) : [aggregator];
    const rows = NumberRows.of(fields);
    return rows && new NumberCollector(new KeyTable(shuffle, buffer), buffer, { aggregator, names, fields, rows });
  }

  private constructor(table: KeyTable, buffer: SortBuffer, folding: Folding) {
    this.table = table;
    this.buffer = buffer;
    this.aggregator = folding.aggregator;
    this.names = folding.names;
    this.fields = folding.fields;
    this.rows = folding.rows;
    this.amounts = new Float64Array(OVERSHOOT * folding.fields.length);
  }

  add(key: Key, value: unknown): boolean {
    const bytes = this.copier.measure(value);
    if (!this.takeAmounts(value)) return this.addRare(key, value);
    const full = this.table.enqueue(key, value, 0);
    this.valueBytes += bytes;
    return full && this.addQueued();
  }

  /** Notes the value's numbers at the end of the queue, and returns whether it has nothing else. */
  private takeAmounts(value: unknown): boolean {
    const { names, amounts, rows } = this;
    const { length } = this.fields;
    if (names && (typeof value !== "object" || value === null || !isPlain(value))) return false;
    const first = this.table.queued * length;
    for (let field = 0; field < length; field++) {
      const amount = rows.counts(field) ? 1 : names ? (value as Record<string, unknown>)[names[field]!] : value;
      if (typeof amount === "number" && Math.abs(amount) < SAFE_TO_ADD) amounts[first + field] = amount;
      else if (amount === null) amounts[first + field] = Number.NaN;
      else return false;
    }
    return true;
  }

  private addRare(key: Key, value: unknown): boolean {
    const { table, names, aggregator } = this;
    const { length } = this.fields;
    const copy = this.copier.copy(value);
    const turn = table.queued;
    this.amounts.fill(Number.NaN, turn * length, (turn + 1) * length);
    table.enqueue(key, value, 0);
    this.valueBytes += this.copier.bytes;
    this.addQueued();
    const states = this.leaveRow(this.queuedRows[turn]!);
    this.stateBytes -= heapBytes(states, 0);
    try {
      if (names) aggregator.add(states, copy);
      else states[0] = aggregator.add(states[0], copy);
    } catch (error) {
      this.failure ??= errorForKey(error, "aggregate", key);
      throw this.failure;
    }
    this.stateBytes += heapBytes(states, 0);
    return this.isFull();
  }

  /** Returns whether it is time to spill. */
  private addQueued(): boolean {
    const { rows, queuedRows, amounts, states } = this;
    const { kernels } = this.buffer;
    const { length } = this.fields;
    const count = this.table.lookUp();
    this.pairs += count;
    for (let turn = 0; turn < count; turn++) {
      const row = kernels.numberAt(turn, rows.count + 1) - 1;
      if (row === rows.count) rows.append();
      queuedRows[turn] = row;
    }
    for (let turn = 0; turn < count; turn++) {
      const row = queuedRows[turn]!;
      const done = states.size > 0 && states.has(row) ? 0 : rows.add(row, amounts, turn * length);
      if (done < length) this.addToStates(this.leaveRow(row), turn * length, done);
    }
    return this.isFull();
  }

  private addToStates(states: unknown[], first: number, fromField: number): void {
    const { fields, amounts } = this;
    this.stateBytes -= heapBytes(states, 0);
    for (let field = fromField; field < fields.length; field++) {
      const amount = amounts[first + field]!;
      if (!Number.isNaN(amount)) states[field] = fields[field]!.add(states[field], amount);
    }
    this.stateBytes += heapBytes(states, 0);
  }

  private leaveRow(row: number): unknown[] {
    let states = this.states.get(row);
    if (!states) {
      states = this.fields.map((_, field) => this.rows.stateOf(row, field));
      this.states.set(row, states);
      this.stateBytes += ENTRY_BYTES + heapBytes(states, 0);
    }
    return states;
  }

  private isFull(): boolean {
    return this.rows.bytes + this.stateBytes >= this.table.room;
  }

  finish(): Collected {
    if (this.failure) throw this.failure;
    this.addQueued();
    this.buffer.kernels.settle();
    const bytes = this.buffer.end + this.rows.bytes + this.stateBytes;
    return { pairs: this.pairs, pairBytes: this.table.keyBytes + this.valueBytes, bytes };
  }

  blocks(partition: number): Blocks {
    const { length } = this.fields;
    return this.table.blocks(partition, (view, at, out) => {
      const row = view.getFloat64(at, true) - 1;
      const states = this.states.size > 0 ? this.states.get(row) : undefined;
      if (this.names) beginArray(out, length);
      for (let field = 0; field < length; field++) {
        writeValue(out, states ? states[field] : this.rows.stateOf(row, field), 0);
      }
    });
  }

  clear(): void {
    this.table.clear();
    this.rows.count = 0;
    this.states.clear();
    this.stateBytes = 0;
    this.pairs = 0;
    this.valueBytes = 0;
  }
}

interface Folding {
  readonly aggregator: AnyAggregator;
  readonly names: readonly string[] | undefined;
  readonly fields: readonly AnyAggregator[];
  readonly rows: NumberRows;
}

/** The fields of anything else, such as an array with properties, may not cross the shuffle. */
function isPlain(value: object): boolean {
  return value.constructor === Object;
}
