import type { Key } from "../../api/key.ts";
import { KB } from "../../base/units.ts";
import type { Span } from "../codec/bytes.ts";
import { readKey, WHOLE_KEY } from "../codec/key-reader.ts";
import { type KeyTypes, withKeyTypes, writeKeyTypes } from "../codec/key-types.ts";
import { KeyWriter, SHORT_KEY_LENGTH, writeShortAscii } from "../codec/key-writer.ts";
import { BLOCK_BYTES } from "../codec/record-layout.ts";
import { type Blocks, beginRecord, Cursor, endRecord, filledBlocks, keyEnd, keyStart } from "../codec/records.ts";
import { errorForKey } from "../merge/groups.ts";
import type { Shuffle } from "../shuffle.ts";
import { isHashed, type Partitioner, partitionerOf } from "./partitioner.ts";
import { OVERSHOOT, type SortBuffer } from "./sort-buffer.ts";

const SLOT_BYTES = 32;
const FIRST_SLOT_BYTES = 4 * SLOT_BYTES;
const MAX_LOAD = 0.7;

/** In the queue, a key follows its length and its amount. */
const KEY_AT = 12;
/** A queue is also full once it takes this much. */
const QUEUE_BYTES = 24 * KB;

/** Where a key's state has the number of its entry in `types`, or 0. */
const TYPES_AT = 20;

export interface StateLayout {
  /** How many pairs of floats a state has. */
  readonly pairs: number;
  readonly mostQueued: number;
}

/** Gives each different key one record in the sort buffer, with room for a state. Keys are looked up a queue at a time. */
export class KeyTable {
  queued = 0;
  /** The encoded size of every key that was looked up. */
  keyBytes = 0;
  private readonly shuffle: Shuffle;
  private readonly buffer: SortBuffer;
  private readonly keys: KeyWriter;
  private readonly partitioner: Partitioner;
  /** A job's own partitioner may send one key's values to several partitions, so its choice follows the key. */
  private readonly suffixBytes: 0 | 2;
  private readonly plain: boolean;
  private readonly queueLength: number;
  /** The queue begins this far behind the records, so that those made of its keys never reach a key that still waits. */
  private readonly gapBytes: number;
  /** What the first key's bytes do not tell of its types. */
  private usualTypes: KeyTypes = 0;
  /** For the keys whose first record had other types. */
  private types: KeyTypes[] = [];
  /** The same by turn, for the keys in the queue. It is empty if none has any. */
  private queuedTypes: KeyTypes[] = [];
  private queueEnd = 0;
  private slotBytes = FIRST_SLOT_BYTES;

  constructor(
    shuffle: Shuffle,
    buffer: SortBuffer,
    { pairs, mostQueued }: StateLayout = { pairs: 1, mostQueued: OVERSHOOT },
  ) {
    this.shuffle = shuffle;
    this.buffer = buffer;
    this.keys = new KeyWriter(shuffle.job);
    this.partitioner = partitionerOf(shuffle, buffer);
    this.suffixBytes = typeof shuffle.job.partition === "function" ? 2 : 0;
    this.plain = this.keys.plain && this.suffixBytes === 0;
    this.queueLength = Math.min(OVERSHOOT, mostQueued, Math.ceil(buffer.capacity / KB));
    this.gapBytes = 16 * (pairs + 1) * (this.queueLength + 1);
    buffer.kernels.layOutTable(buffer.slots, this.suffixBytes, pairs - 1);
    buffer.kernels.rebuild(this.slotBytes, 0);
    this.beginQueue();
  }

  /** How much of the sort buffer would be left with slots for another queue. */
  get room(): number {
    return this.buffer.capacity - this.buffer.bytes - this.slotBytesFor(this.queueLength);
  }

  /** Undefined unless all keys have the same. */
  get onlyTypes(): KeyTypes | undefined {
    return this.types.length === 0 ? this.usualTypes : undefined;
  }

  private slotBytesFor(moreKeys: number): number {
    let size = this.slotBytes;
    while (SLOT_BYTES * (this.buffer.count + moreKeys) > MAX_LOAD * size) size *= 2;
    return size;
  }

  /** Returns whether the queue is now full. The amount is for the kernel `addAmounts`. */
  enqueue(key: Key, value: unknown, amount: number): boolean {
    const { records } = this.buffer;
    const start = this.queueEnd + KEY_AT;
    const isShort = this.plain && typeof key === "string" && key.length <= SHORT_KEY_LENGTH;
    const shortEnd = isShort ? writeShortAscii(records.bytes, start, key) : 0;
    const end = shortEnd || this.writeKey(start, key, value);
    const types = shortEnd ? 0 : this.keys.types;
    if (types !== this.usualTypes) this.queueTypes(types);
    const { view } = records;
    view.setInt32(start - KEY_AT, end - start, true);
    view.setFloat64(start - 8, amount, true);
    this.queueEnd = end;
    return ++this.queued === this.queueLength || end - this.buffer.end > this.gapBytes + QUEUE_BYTES;
  }

  private queueTypes(types: KeyTypes): void {
    if (this.queued + this.buffer.count === 0) this.usualTypes = types;
    else this.queuedTypes[this.queued] = types;
  }

  private writeKey(start: number, key: Key, value: unknown): number {
    const { records } = this.buffer;
    records.at = start;
    this.keys.write(records, key);
    const { at } = records;
    records.reserve(this.suffixBytes);
    if (this.suffixBytes > 0) records.view.setInt16(at, this.partitioner(start, at, key, value));
    return at + this.suffixBytes;
  }

  /** Empties the queue, and returns how many keys it held. The kernel `placeAt` then finds their states. */
  lookUp(): number {
    const { shuffle, buffer, queued, slotBytes } = this;
    const queueAt = buffer.end + this.gapBytes;
    this.keyBytes += this.queueEnd - queueAt - (KEY_AT + this.suffixBytes) * queued;
    this.slotBytes = this.slotBytesFor(queued);
    if (this.slotBytes > slotBytes) buffer.kernels.rebuild(this.slotBytes, buffer.end);
    const end = buffer.kernels.lookUp(queueAt, queued, buffer.end);
    if (this.queuedTypes.length > 0) this.noteTypes();
    if (isHashed(shuffle)) buffer.addHashed(end, shuffle.reducers);
    else buffer.addEach(end, this.partitionOf);
    this.beginQueue();
    return queued;
  }

  /** New keys are appended in turn, so a state that lies past all earlier ones belongs to a key's first record. */
  private noteTypes(): void {
    const { kernels, records, end } = this.buffer;
    for (let turn = 0, newest = end; turn < this.queuedTypes.length; turn++) {
      const place = kernels.placeAt(turn);
      if (place <= newest) continue;
      newest = place;
      const types = this.queuedTypes[turn];
      if (types !== undefined) records.view.setInt32(place + TYPES_AT, this.types.push(types), true);
    }
    this.queuedTypes = [];
  }

  private readonly partitionOf = (record: number): number => {
    const { records } = this.buffer;
    const end = keyEnd(records, record);
    if (this.suffixBytes > 0) return records.view.getInt16(end);
    return this.partitioner(keyStart(records, record), end, null, null);
  };

  private beginQueue(): void {
    const { records, end } = this.buffer;
    this.queued = 0;
    this.queueEnd = end + this.gapBytes;
    // Short keys are written with no check for room.
    records.at = end;
    records.reserve(this.gapBytes + QUEUE_BYTES + KB);
  }

  /** One partition, once the table is settled and the buffer partitioned, with each key's state as its value. */
  blocks(partition: number, writeState: (view: DataView, place: number, out: Span) => void): Blocks {
    const cursor = new Cursor(this.buffer.blocks(partition));
    const { block } = cursor;
    return filledBlocks((out) => {
      while (out.at < BLOCK_BYTES && cursor.next()) {
        const start = out.at;
        beginRecord(out, start);
        out.append(block, cursor.keyAt, cursor.valueAt);
        const valueAt = out.at;
        const place = cursor.valueAt + this.suffixBytes;
        const entry = block.view.getInt32(place + TYPES_AT, true);
        const types = entry === 0 ? this.usualTypes : this.types[entry - 1]!;
        writeKeyTypes(out, types);
        try {
          writeState(block.view, place, out);
        } catch (error) {
          block.at = cursor.keyAt;
          throw errorForKey(error, "aggregate", withKeyTypes(readKey(block, WHOLE_KEY), types));
        }
        endRecord(out, start, valueAt);
      }
    });
  }

  clear(): void {
    this.buffer.clear();
    this.keyBytes = 0;
    this.usualTypes = 0;
    this.types = [];
    this.beginQueue();
    // The next fill is likely to need as many slots, unless they are what left no room.
    if (this.slotBytes >= this.buffer.capacity / 2) this.slotBytes = FIRST_SLOT_BYTES;
    this.buffer.kernels.rebuild(this.slotBytes, 0);
  }
}
