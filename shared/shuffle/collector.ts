import type { Key } from "../api/job.ts";
import { type Combiner, combinedBlocks } from "./combine.ts";
import { KeyWriter } from "./keys.ts";
import { type Partitioner, partitionerOf } from "./partitioner.ts";
import { type Blocks, beginRecord, endRecord } from "./records.ts";
import type { Shuffle, ShuffleCounters } from "./shuffle.ts";
import type { SortBuffer } from "./sort-buffer.ts";
import { writeLimitedValue } from "./values.ts";

/** Takes a map's pairs into the sort buffer, between one spill and the next. */
export interface Collector {
  /** Returns whether it is time to spill. A pair that throws leaves no trace. */
  add(key: Key, value: unknown): boolean;
  /** Puts whatever is pending in the buffer, ahead of its sorting. */
  finish(): Collected;
  /** One partition, combined, once the buffer has been sorted. */
  blocks(partition: number): Blocks;
  clear(): void;
}

export interface Collected {
  readonly pairs: number;
  /** Of the keys and values as emitted. */
  readonly pairBytes: number;
  /** About what the blocks will take. */
  readonly bytes: number;
}

/** Keeps every pair as a record. */
export class PairCollector implements Collector {
  private readonly buffer: SortBuffer;
  private readonly keys: KeyWriter;
  private readonly partitioner: Partitioner;
  private readonly combiner: Combiner | undefined;
  private readonly counters: ShuffleCounters;
  private pairBytes = 0;

  constructor(shuffle: Shuffle, buffer: SortBuffer, combiner: Combiner | undefined) {
    this.buffer = buffer;
    this.keys = new KeyWriter(shuffle.job);
    this.partitioner = partitionerOf(shuffle);
    this.combiner = combiner;
    this.counters = shuffle.counters;
  }

  add(key: Key, value: unknown): boolean {
    const { buffer, keys } = this;
    const { records, end: start } = buffer;
    const keyAt = beginRecord(records, start);
    keys.write(records, key);
    const valueAt = records.at;
    const partition = this.partitioner(records, keyAt, keys.groupEnd, key, value);
    writeLimitedValue(records, value);
    this.pairBytes += records.at - keyAt;
    endRecord(records, start, valueAt);
    buffer.add(partition);
    return buffer.bytes >= buffer.capacity;
  }

  blocks(partition: number): Blocks {
    const sorted = this.buffer.blocks(partition);
    return this.combiner ? combinedBlocks([sorted], this.combiner, this.counters, "combine") : sorted;
  }

  finish(): Collected {
    return { pairs: this.buffer.count, pairBytes: this.pairBytes, bytes: this.buffer.end };
  }

  clear(): void {
    this.buffer.clear();
    this.pairBytes = 0;
  }
}
