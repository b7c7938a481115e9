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
  /** One partition, combined, once the buffer has been sorted. */
  blocks(partition: number): Blocks;
  /** About how many bytes the blocks will take. */
  size(): number;
  /** Adds to the counters what has been collected, when it is complete. */
  count(): void;
  clear(): void;
}

/** Keeps every pair as a record. */
export class PairCollector implements Collector {
  private readonly buffer: SortBuffer;
  private readonly capacity: number;
  private readonly keys: KeyWriter;
  private readonly partitioner: Partitioner;
  private readonly combiner: Combiner | undefined;
  private readonly counters: ShuffleCounters;
  private pairBytes = 0;

  constructor(shuffle: Shuffle, buffer: SortBuffer, combiner: Combiner | undefined) {
    this.buffer = buffer;
    this.capacity = buffer.capacity;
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
    return buffer.bytes >= this.capacity;
  }

  blocks(partition: number): Blocks {
    const sorted = this.buffer.blocks(partition);
    return this.combiner ? combinedBlocks([sorted], this.combiner, this.counters, "combine") : sorted;
  }

  size(): number {
    return this.buffer.end;
  }

  count(): void {
    this.counters.mapOutputRecords += this.buffer.count;
    this.counters.mapOutputBytes += this.pairBytes;
  }

  clear(): void {
    this.buffer.clear();
    this.pairBytes = 0;
  }
}
