import type { AnyAggregator, Key } from "../api/job.ts";
import { compareBytes, Span } from "./bytes.ts";
import type { Collector } from "./collector.ts";
import { errorForKey } from "./groups.ts";
import { heapBytes } from "./heap-bytes.ts";
import { readKey, WHOLE_KEY } from "./key-reader.ts";
import { KeyWriter } from "./keys.ts";
import { type Partitioner, partitionerOf, scramble } from "./partitioner.ts";
import { type Blocks, beginRecord, endRecord, keyEnd, keyStart } from "./records.ts";
import type { Shuffle, ShuffleCounters } from "./shuffle.ts";
import type { SortBuffer } from "./sort-buffer.ts";
import { readValue } from "./value-reader.ts";
import { encodedNumberBytes, writeLimitedValue, writeValue } from "./values.ts";

/**
 * A slot is four integers. The last is the number of the key's state, plus one. A key of up to 12 bytes is in the
 * other three, so finding it reads nothing else. For a longer one they hold `LONG`, its hash and its record's position.
 */
const SLOT = 4;
const INLINE_BYTES = 12;
/** No key begins with a zero byte. */
const LONG = 0;
const FIRST_SLOTS = 16;

/** Folds each pair into its key's state as it arrives. The sort buffer holds each key once, with its state's number. */
export class AggregateTable implements Collector {
  private readonly buffer: SortBuffer;
  private readonly aggregator: AnyAggregator;
  private readonly keys: KeyWriter;
  private readonly partitioner: Partitioner;
  /** A job's own partitioner may send one key's values to several partitions, each with a state of its own. */
  private readonly partitionsByValue: boolean;
  private readonly counters: ShuffleCounters;
  private readonly key = Span.allocate(256);
  private readonly value = Span.allocate(256);
  private slots = new Int32Array(SLOT * FIRST_SLOTS);
  private states: unknown[] = [];
  /** What the states weighed when last measured, plus all that they may have gained since. */
  private stateBytes = 0;
  /** The weight of the states at which the table is full. */
  private room = 0;
  private pairs = 0;
  private pairBytes = 0;

  constructor(shuffle: Shuffle, buffer: SortBuffer, aggregator: AnyAggregator) {
    this.buffer = buffer;
    this.aggregator = aggregator;
    this.keys = new KeyWriter(shuffle.job);
    this.partitioner = partitionerOf(shuffle);
    this.partitionsByValue = typeof shuffle.job.partition === "function";
    this.counters = shuffle.counters;
  }

  add(key: Key, value: unknown): boolean {
    const { key: encoded, aggregator } = this;
    encoded.at = 0;
    this.keys.write(encoded, key);
    const keyBytes = encoded.at;
    let partition = -1;
    encoded.reserve(4 + INLINE_BYTES);
    if (this.partitionsByValue) {
      partition = this.partitioner(encoded, 0, keyBytes, key, value);
      encoded.view.setInt16(keyBytes, partition);
      encoded.at += 2;
    }
    const slot = this.find();
    const index = this.slots[slot + 3]! - 1;

    // A copy, since the job may change its value, and a slice of a line keeps a whole chunk of the input alive.
    const own = typeof value === "number" ? value : this.copy(value);
    const valueBytes = typeof value === "number" ? encodedNumberBytes(value) : this.value.at;
    let state: unknown;
    try {
      state = aggregator.add(index < 0 ? aggregator.start() : this.states[index], own);
    } catch (error) {
      throw errorForKey(error, "aggregate", key);
    }
    this.pairs++;
    this.pairBytes += keyBytes + valueBytes;
    if (index < 0) {
      this.insert(
        slot,
        keyBytes,
        partition < 0 ? this.partitioner(encoded, 0, keyBytes, key, value) : partition,
        state,
      );
    } else {
      this.states[index] = state;
      if (typeof state === "number") return false;
      this.stateBytes += 16 + heapBytes(own, 0);
    }
    return this.stateBytes >= this.room && this.isFull();
  }

  private copy(value: unknown): unknown {
    this.value.at = 0;
    writeLimitedValue(this.value, value);
    this.value.at = 0;
    return readValue(this.value);
  }

  /** The slot that holds `key`, or else the empty one where it belongs, filled in but for the state's number. */
  private find(): number {
    const { key, slots } = this;
    const { view, at: size } = key;
    view.setInt32(size, 0);
    view.setInt32(size + 4, 0);
    view.setInt32(size + 8, 0);
    let a = LONG;
    let b = 0;
    let c = 0;
    if (size <= INLINE_BYTES) {
      a = view.getInt32(0, true);
      b = view.getInt32(4, true);
      c = view.getInt32(8, true);
    } else {
      for (let at = 0; at < size; at += 4) b = scramble(b ^ view.getInt32(at, true));
    }
    const mask = slots.length - SLOT;
    for (let slot = hashOf(a, b, c) & mask; ; slot = (slot + SLOT) & mask) {
      if (slots[slot + 3] === 0) {
        slots[slot] = a;
        slots[slot + 1] = b;
        slots[slot + 2] = a === LONG ? this.buffer.end : c;
        return slot;
      }
      if (slots[slot] !== a || slots[slot + 1] !== b) continue;
      if (a === LONG ? this.isAt(slots[slot + 2]!) : slots[slot + 2] === c) return slot;
    }
  }

  private isAt(record: number): boolean {
    const { records } = this.buffer;
    const end = keyEnd(records, record) + (this.partitionsByValue ? 2 : 0);
    return compareBytes(this.key, 0, this.key.at, records, keyStart(records, record), end) === 0;
  }

  /** The record's value is the partition, where that is part of `key`, and then the state's number. */
  private insert(slot: number, keyBytes: number, partition: number, state: unknown): void {
    const { buffer, key } = this;
    const { records, end: start } = buffer;
    this.stateBytes += heapBytes(state, 0);
    const keyAt = beginRecord(records, start);
    records.append(key, 0, key.at);
    records.reserve(4);
    records.view.setInt32(records.at, this.states.length, true);
    records.at += 4;
    endRecord(records, start, keyAt + keyBytes);
    buffer.add(partition);
    this.slots[slot + 3] = this.states.push(state);
    if (this.states.length * SLOT > 0.7 * this.slots.length) this.grow();
    this.room = buffer.capacity - buffer.bytes - this.slots.byteLength;
  }

  private grow(): void {
    const old = this.slots;
    const slots = new Int32Array(2 * old.length);
    const mask = slots.length - SLOT;
    for (let from = 0; from < old.length; from += SLOT) {
      if (old[from + 3] === 0) continue;
      let to = hashOf(old[from]!, old[from + 1]!, old[from] === LONG ? 0 : old[from + 2]!) & mask;
      while (slots[to + 3] !== 0) to = (to + SLOT) & mask;
      for (let i = 0; i < SLOT; i++) slots[to + i] = old[from + i]!;
    }
    this.slots = slots;
  }

  /** Weighs the states. Nearly full counts as full, so that weighing stays rare. */
  private isFull(): boolean {
    this.stateBytes = 0;
    for (const state of this.states) this.stateBytes += heapBytes(state, 0);
    return this.stateBytes >= this.room - this.buffer.capacity / 8;
  }

  blocks(partition: number): Blocks {
    const skipped = this.partitionsByValue ? 2 : 0;
    return this.buffer.blocks(partition, (records, record, out) => {
      const start = out.at;
      const end = keyEnd(records, record);
      beginRecord(out, start);
      out.append(records, keyStart(records, record), end);
      const valueAt = out.at;
      try {
        writeValue(out, this.states[records.view.getInt32(end + skipped, true)], 0);
      } catch (error) {
        records.at = keyStart(records, record);
        throw errorForKey(error, "aggregate", readKey(records, WHOLE_KEY));
      }
      endRecord(out, start, valueAt);
    });
  }

  size(): number {
    return this.buffer.end + this.stateBytes;
  }

  count(): void {
    const { counters } = this;
    counters.mapOutputRecords += this.pairs;
    counters.mapOutputBytes += this.pairBytes;
    counters.combineInputRecords += this.pairs;
    counters.combineOutputRecords += this.states.length;
  }

  clear(): void {
    this.buffer.clear();
    // The next fill is likely to need as many slots, unless they are what left no room.
    if (this.slots.byteLength < this.buffer.capacity / 2) this.slots.fill(0);
    else this.slots = new Int32Array(SLOT * FIRST_SLOTS);
    this.states = [];
    this.stateBytes = 0;
    this.pairs = 0;
    this.pairBytes = 0;
  }
}

function hashOf(a: number, b: number, c: number): number {
  const mixed = Math.imul(a, 0x9e3779b1);
  const more = Math.imul(((mixed << 13) | (mixed >>> 19)) ^ b, 0x9e3779b1);
  return scramble(((more << 13) | (more >>> 19)) ^ c);
}
