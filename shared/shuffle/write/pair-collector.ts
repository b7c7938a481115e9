import type { Key } from "../../api/key.ts";
import { KB, MB } from "../../base/units.ts";
import type { Span } from "../codec/bytes.ts";
import { writeKeyTypes } from "../codec/key-types.ts";
import { KeyWriter } from "../codec/key-writer.ts";
import { SHORT_HEADER } from "../codec/record-layout.ts";
import { type Blocks, beginRecord, endRecord, keyEnd, keyStart } from "../codec/records.ts";
import { checkValueBytes, writeValue } from "../codec/value-writer.ts";
import { type Combiner, combinedBlocks } from "../merge/combine.ts";
import type { Shuffle } from "../shuffle.ts";
import type { Collected, Collector } from "./collector.ts";
import { isHashed, type Partitioner, partitionerOf } from "./partitioner.ts";
import type { SortBuffer } from "./sort-buffer.ts";
import { TextPairs } from "./text-pairs.ts";

/** After pairs have waited in vain, this many are encoded one by one. */
const PAUSE = 4096;
/** Encoding fewer than this together saves nothing. */
const FEW = 8;

/** The room for the keys that `isRepeat` remembers. It forgets them all whenever it grows. */
const REPEAT_BYTES = { least: 32 * KB, perKey: 16, most: 32 * MB };

/** Keeps every pair as a record. */
export class PairCollector implements Collector {
  readonly combines = false;
  private readonly shuffle: Shuffle;
  private readonly buffer: SortBuffer;
  private readonly keys: KeyWriter;
  private readonly partitioner: Partitioner;
  /** A job's own partitioner gets a pair as it is emitted. The others read the encoded key. */
  private readonly partitionsEarly: boolean;
  private readonly combiner: Combiner | undefined;
  private readonly waiting: TextPairs;
  private paused = 0;
  private pairBytes = 0;
  private valueAt = 0;
  private repeatBytes = REPEAT_BYTES.least;

  constructor(shuffle: Shuffle, buffer: SortBuffer, combiner: Combiner | undefined) {
    const { job } = shuffle;
    this.shuffle = shuffle;
    this.buffer = buffer;
    this.keys = new KeyWriter(job);
    this.partitioner = partitionerOf(shuffle, buffer);
    this.partitionsEarly = typeof job.partition === "function";
    this.combiner = combiner;
    this.waiting = new TextPairs(buffer);
  }

  add(key: Key, value: unknown): boolean {
    const { buffer, waiting } = this;
    if (this.paused === 0 && this.keys.plain && TextPairs.takes(key, value)) {
      if (this.partitionsEarly) waiting.partitions[waiting.count] = this.partitioner(0, 0, key, value);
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
    const records = this.begin(key);
    const partition = chosen ?? this.partitioner(buffer.end + SHORT_HEADER, keys.groupEnd, key, value);
    writeValue(records, value, 0);
    this.end(partition);
  }

  /** With `end`, in place of `add`: the caller writes the pair's value to what this returns. */
  begin(key: Key): Span {
    const { records, end } = this.buffer;
    beginRecord(records, end);
    this.keys.write(records, key);
    this.valueAt = records.at;
    writeKeyTypes(records, this.keys.types);
    return records;
  }

  /** After `begin`: whether an earlier pair has the key, so that this one can be left. It may fail to notice. */
  isRepeat(): boolean {
    const { kernels, end, count, slots, capacity } = this.buffer;
    const most = Math.min(capacity, REPEAT_BYTES.most);
    if (count === 0 || (REPEAT_BYTES.perKey * count > this.repeatBytes && 4 * this.repeatBytes <= most)) {
      if (count > 0) this.repeatBytes *= 4;
      kernels.forgetKeys(slots, this.repeatBytes);
    }
    return kernels.isRepeat(end, end + SHORT_HEADER, this.valueAt) !== 0;
  }

  /** Returns whether it is time to spill. Unless a partition is chosen, it goes by the hash. */
  end(chosen?: number): boolean {
    const { buffer, valueAt } = this;
    const { records, end: start } = buffer;
    const { reducers } = this.shuffle;
    checkValueBytes(records.at - valueAt);
    const partition =
      chosen ?? (reducers === 1 ? 0 : buffer.kernels.hashPartition(start + SHORT_HEADER, this.keys.groupEnd, reducers));
    this.pairBytes += records.at - start - SHORT_HEADER;
    endRecord(records, start, valueAt);
    buffer.add(partition);
    return buffer.bytes >= buffer.capacity;
  }

  private addWaiting(): void {
    const { waiting, partitionsEarly } = this;
    const end = waiting.encode();
    if (end > 0) this.addEncoded(end);
    else
      waiting.replay((key, value, turn) =>
        this.addOne(key, value, partitionsEarly ? waiting.partitions[turn] : undefined),
      );
    if (end === 0 || waiting.count < FEW) this.paused = PAUSE;
    waiting.clear();
  }

  private addEncoded(end: number): void {
    const { shuffle, buffer, waiting } = this;
    const { records, count } = buffer;
    this.pairBytes += end - buffer.end - SHORT_HEADER * waiting.count;
    if (isHashed(shuffle)) buffer.addHashed(end, shuffle.reducers);
    else if (this.partitionsEarly) buffer.addEach(end, () => waiting.partitions[buffer.count - count]!);
    else buffer.addEach(end, (at) => this.partitioner(keyStart(records, at), keyEnd(records, at), null, null));
  }

  blocks(partition: number): Blocks {
    const sorted = this.buffer.blocks(partition);
    return this.combiner ? combinedBlocks([sorted], this.combiner, this.shuffle.counters, "combine") : sorted;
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
