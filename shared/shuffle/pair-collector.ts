import type { Key } from "../api/job.ts";
import type { Collected, Collector } from "./collector.ts";
import { type Combiner, combinedBlocks } from "./combine.ts";
import { KeyWriter } from "./keys.ts";
import { type Partitioner, partitionerOf } from "./partitioner.ts";
import { type Blocks, beginRecord, endRecord, keyEnd, keyStart, recordEnd } from "./records.ts";
import type { Shuffle, ShuffleCounters } from "./shuffle.ts";
import type { SortBuffer } from "./sort-buffer.ts";
import { TextPairs } from "./text-pairs.ts";
import { writeLimitedValue } from "./values.ts";

/** After pairs have waited in vain, this many are encoded one by one. */
const PAUSE = 4096;
/** Encoding fewer than this together saves nothing. */
const FEW = 8;

/** Keeps every pair as a record. */
export class PairCollector implements Collector {
  private readonly buffer: SortBuffer;
  private readonly keys: KeyWriter;
  private readonly partitioner: Partitioner;
  /** A job's own partitioner gets a pair as it is emitted. The others read the encoded key. */
  private readonly partitionsEarly: boolean;
  private readonly combiner: Combiner | undefined;
  private readonly counters: ShuffleCounters;
  private readonly waiting: TextPairs;
  /** Whether a string key is encoded as the kernel does it. */
  private readonly plainKeys: boolean;
  private paused = 0;
  private pairBytes = 0;

  constructor(shuffle: Shuffle, buffer: SortBuffer, combiner: Combiner | undefined) {
    const { job } = shuffle;
    this.buffer = buffer;
    this.keys = new KeyWriter(job);
    this.partitioner = partitionerOf(shuffle);
    this.partitionsEarly = typeof job.partition === "function";
    this.combiner = combiner;
    this.counters = shuffle.counters;
    this.waiting = new TextPairs(buffer);
    this.plainKeys = (job.order ?? "asc") === "asc" && !job.groupBy;
  }

  add(key: Key, value: unknown): boolean {
    const { buffer, waiting } = this;
    if (this.paused === 0 && this.plainKeys && TextPairs.takes(key, value)) {
      if (this.partitionsEarly) waiting.partitions[waiting.count] = this.partitioner(buffer.records, 0, 0, key, value);
      if (!waiting.add(key, value as string | null)) return false;
      this.addWaiting();
    } else {
      if (this.paused > 0) this.paused--;
      if (waiting.count > 0) this.addWaiting();
      this.addOne(key, value);
    }
    return buffer.bytes >= buffer.capacity;
  }

  private addOne(key: Key, value: unknown, chosen?: number): void {
    const { buffer, keys } = this;
    const { records, end: start } = buffer;
    const keyAt = beginRecord(records, start);
    keys.write(records, key);
    const valueAt = records.at;
    const partition = chosen ?? this.partitioner(records, keyAt, keys.groupEnd, key, value);
    writeLimitedValue(records, value);
    this.pairBytes += records.at - keyAt;
    endRecord(records, start, valueAt);
    buffer.add(partition);
  }

  private addWaiting(): void {
    const { waiting, partitionsEarly } = this;
    const chosen = (turn: number): number | undefined => (partitionsEarly ? waiting.partitions[turn] : undefined);
    const encoded = waiting.encode();
    if (encoded) for (let turn = 0; turn < waiting.count; turn++) this.addEncoded(chosen(turn));
    else waiting.replay((key, value, turn) => this.addOne(key, value, chosen(turn)));
    if (!encoded || waiting.count < FEW) this.paused = PAUSE;
    waiting.clear();
  }

  private addEncoded(chosen: number | undefined): void {
    const { buffer } = this;
    const { records, end: record } = buffer;
    const keyAt = keyStart(records, record);
    records.at = recordEnd(records, record);
    this.pairBytes += records.at - keyAt;
    buffer.add(chosen ?? this.partitioner(records, keyAt, keyEnd(records, record), null, null));
  }

  blocks(partition: number): Blocks {
    const sorted = this.buffer.blocks(partition);
    return this.combiner ? combinedBlocks([sorted], this.combiner, this.counters, "combine") : sorted;
  }

  finish(): Collected {
    if (this.waiting.count > 0) this.addWaiting();
    return { pairs: this.buffer.count, pairBytes: this.pairBytes, bytes: this.buffer.end };
  }

  clear(): void {
    this.buffer.clear();
    this.pairBytes = 0;
  }
}
