import type { AnyAggregator } from "../../api/aggregator.ts";
import type { Key } from "../../api/key.ts";
import type { Blocks } from "../codec/records.ts";
import { ValueCopier, writeValue } from "../codec/value-writer.ts";
import { errorForKey } from "../merge/groups.ts";
import type { Shuffle } from "../shuffle.ts";
import type { Collected, Collector } from "./collector.ts";
import { heapBytes } from "./heap-bytes.ts";
import { KeyTable } from "./key-table.ts";
import type { SortBuffer } from "./sort-buffer.ts";

/** Folds each pair into its key's state as it arrives. */
export class StateCollector implements Collector {
  readonly combines = true;
  private readonly buffer: SortBuffer;
  private readonly table: KeyTable;
  private readonly aggregator: AnyAggregator;
  private readonly copier = new ValueCopier();
  /** The table holds each key's position in this, counted from 1. */
  private states: unknown[] = [];
  /** What the states weighed when last measured, plus all that they may have gained since. */
  private stateBytes = 0;
  private pairs = 0;
  private valueBytes = 0;
  /** An aggregator that threw may have left a state half changed, so the task fails even if the job carries on. */
  private failure: Error | undefined;

  constructor(shuffle: Shuffle, buffer: SortBuffer, aggregator: AnyAggregator) {
    this.buffer = buffer;
    this.table = new KeyTable(shuffle, buffer);
    this.aggregator = aggregator;
  }

  add(key: Key, value: unknown): boolean {
    const { table, aggregator, states } = this;
    // The job may go on to change its value, and a slice of a line keeps a whole chunk of the input alive.
    const copy = this.copier.copy(value);
    table.enqueue(key, value, 0);
    table.lookUp();
    const number = this.buffer.kernels.numberAt(0, states.length + 1) - 1;
    const isNew = number === states.length;
    try {
      const state = aggregator.add(isNew ? aggregator.start() : states[number], copy);
      states[number] = state;
      if (isNew) this.stateBytes += heapBytes(state, 0);
      else if (typeof state !== "number") this.stateBytes += 16 + heapBytes(copy, 0);
    } catch (error) {
      this.failure ??= errorForKey(error, "aggregate", key);
      throw this.failure;
    }
    this.pairs++;
    this.valueBytes += this.copier.bytes;
    return this.stateBytes >= table.room && this.isFull();
  }

  /** Weighs the states. Nearly full counts as full, so that weighing stays rare. */
  private isFull(): boolean {
    this.stateBytes = 0;
    for (const state of this.states) this.stateBytes += heapBytes(state, 0);
    return this.stateBytes >= this.table.room - this.buffer.capacity / 8;
  }

  finish(): Collected {
    if (this.failure) throw this.failure;
    const { pairs, table } = this;
    this.buffer.kernels.settle();
    return { pairs, pairBytes: table.keyBytes + this.valueBytes, bytes: this.buffer.end + this.stateBytes };
  }

  blocks(partition: number): Blocks {
    return this.table.blocks(partition, (view, at, out) =>
      writeValue(out, this.states[view.getFloat64(at, true) - 1], 0),
    );
  }

  clear(): void {
    this.table.clear();
    this.states = [];
    this.stateBytes = 0;
    this.pairs = 0;
    this.valueBytes = 0;
  }
}
