import type { Key } from "../../api/key.ts";
import { RunError } from "../../base/errors.ts";
import { KB, MB } from "../../base/units.ts";
import { compareBytes, Span } from "../../shuffle/codec/bytes.ts";
import { readLeadingNumber } from "../../shuffle/codec/key-reader.ts";
import { TUPLE } from "../../shuffle/codec/key-tags.ts";
import { skipKeyTypes } from "../../shuffle/codec/key-types.ts";
import { KeyWriter } from "../../shuffle/codec/key-writer.ts";
import type { Blocks } from "../../shuffle/codec/records.ts";
import { Cursor } from "../../shuffle/codec/records.ts";
import { numberOfKey, WholeKeys } from "./whole-keys.ts";

/** A side is chosen by the size of its files, and compressed ones can hold far more than they seem to. */
const MOST_BYTES = 512 * MB;
/** About what a core's own cache holds. */
const CACHE_BYTES = 2 * MB;

export const MOST_PROBES = 128;

/** Most entries end within this much after their header. */
const AHEAD_BYTES = 40;

/** An entry begins with the number of its first record, the size of its key, and the place where it ends. */
const HEADER_BYTES = 12;
const KEY_SIZE_AT = 4;
const END_AT = 8;

/** The small side of a join in the map. It stays encoded, which spares memory and the garbage collector. */
export class JoinTable {
  /** For each key: a header, the key, and its values. Then the number of all records. */
  private readonly entries: Span;
  /** Pairs of a key's hash and where its entry's header ends, which is 0 in a free slot. At most half are taken. */
  private slots: Int32Array | undefined;
  /** Set if the keys, or the first elements of all, are whole numbers. */
  readonly wholes: WholeKeys | undefined;
  /** Where each entry begins. */
  private readonly headers: number[] = [];
  /** The number that each key is or begins with, as far as the first that has none. */
  private numbers: number[] = [];
  private hasTuples = false;
  private records = 0;
  private readonly places = new Int32Array(MOST_PROBES);
  private readonly keys = new KeyWriter({});
  private readonly sought = Span.allocate(KB);

  constructor(blocks: Blocks, expectedBytes: number) {
    const [cursor, entries] = [new Cursor(blocks), Span.allocate(KB + Math.ceil(1.5 * expectedBytes))];
    this.entries = entries;
    while (this.enterSome(cursor));
    entries.reserve(HEADER_BYTES + AHEAD_BYTES);
    entries.view.setInt32(entries.at, this.records, true);
    this.wholes = WholeKeys.of(this.numbers);
    this.numbers = [];
  }

  /** Returns whether there may be more. V8 would compile a longer loop twice: once while it runs, and once for its next call. */
  private enterSome(cursor: Cursor): boolean {
    const { entries, headers } = this;
    const { block } = cursor;
    for (let left = 64; left > 0; left--) {
      if (!cursor.next()) return false;
      const { keyAt, valueAt, end } = cursor;
      const lastKey = headers.length > 0 ? headers[headers.length - 1]! + HEADER_BYTES : 0;
      const lastEnd = lastKey && lastKey + entries.view.getInt32(lastKey - HEADER_BYTES + KEY_SIZE_AT, true);
      if (compareBytes(entries, lastKey, lastEnd, block, keyAt, valueAt) !== 0) this.beginEntry(cursor);
      skipKeyTypes(block, valueAt);
      entries.append(block, block.at, end);
      if (entries.at > MOST_BYTES) throw tooLarge();
      entries.view.setInt32(headers[headers.length - 1]! + END_AT, entries.at, true);
      this.records++;
    }
    return true;
  }

  private beginEntry({ block, keyAt, valueAt }: Cursor): void {
    const { entries, numbers } = this;
    entries.reserve(HEADER_BYTES);
    entries.view.setInt32(entries.at, this.records, true);
    entries.view.setInt32(entries.at + KEY_SIZE_AT, valueAt - keyAt, true);
    this.headers.push(entries.at);
    entries.at += HEADER_BYTES;
    entries.append(block, keyAt, valueAt);
    if (numbers.length > 0 && Number.isNaN(numbers[numbers.length - 1])) return;
    this.hasTuples ||= block.bytes[keyAt] === TUPLE;
    block.at = keyAt;
    numbers.push(readLeadingNumber(block));
  }

  /**
   * Moves a reader to the values of a key, sets their bits in `matched`, and gives their end. That is 0 if it has none.
   * Throws if it is no key.
   */
  seek(key: Key, reader: Span, matched: Uint8Array): number {
    const { wholes } = this;
    const number = this.hasTuples ? Number.NaN : numberOfKey(key);
    const header =
      !wholes || Number.isNaN(number)
        ? this.find(key)
        : wholes.has(number)
          ? this.headers[wholes.placeOf(number)]!
          : -1;
    return this.open(header, reader, matched);
  }

  /** The same for the entry that begins at a place, or for none. */
  open(header: number, reader: Span, matched: Uint8Array): number {
    const { entries } = this;
    if (header < 0) return 0;
    reader.at = header + HEADER_BYTES + entries.view.getInt32(header + KEY_SIZE_AT, true);
    const end = entries.view.getInt32(header + END_AT, true);
    const first = entries.view.getInt32(header, true);
    if ((matched[first >> 3]! & (1 << (first & 7))) === 0) setBits(matched, first, entries.view.getInt32(end, true));
    return end;
  }

  /** Whether most keys that are sought would wait for memory twice. See `Probes`. */
  get missesCache(): boolean {
    return (this.hasTuples || !this.wholes) && this.entries.at > CACHE_BYTES;
  }

  /** Reads the slots of some hashes and then their entries, in tight loops in which the waits for memory overlap. */
  prefetch(hashes: Int32Array, count: number): void {
    const slots = this.slots ?? this.hashAll();
    const [{ bytes }, mask] = [this.entries, slots.length - 2];
    let touched = 0;
    for (let turn = 0; turn < count; turn++) touched |= slots[hashes[turn]! & mask]!;
    for (let turn = 0; turn < count; turn++) {
      let slot = hashes[turn]! & mask;
      while (slots[slot + 1] !== 0 && slots[slot] !== hashes[turn]) slot = (slot + 2) & mask;
      this.places[turn] = slots[slot + 1]! || HEADER_BYTES;
    }
    for (let turn = 0; turn < count; turn++)
      touched |= bytes[this.places[turn]! - HEADER_BYTES]! | bytes[this.places[turn]! + AHEAD_BYTES]!;
    // It keeps the reads from being compiled away.
    this.places[0] = touched;
  }

  private find(key: Key): number {
    const { sought } = this;
    sought.at = 0;
    this.keys.write(sought, key);
    return this.findEncoded(sought, 0, sought.at, hashOf(sought, 0, sought.at));
  }

  /** Where a key's entry begins, or -1. */
  findEncoded(sought: Span, start: number, end: number, hash: number): number {
    const { entries } = this;
    const slots = this.slots ?? this.hashAll();
    const mask = slots.length - 2;
    for (let slot = hash & mask; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] !== hash) continue;
      const header = slots[slot + 1]! - HEADER_BYTES;
      const keyEnd = header + HEADER_BYTES + entries.view.getInt32(header + KEY_SIZE_AT, true);
      if (compareBytes(entries, header + HEADER_BYTES, keyEnd, sought, start, end) === 0) return header;
    }
    return -1;
  }

  /** Each reader needs its own place in the values. */
  newReader(): Span {
    return new Span(this.entries.bytes);
  }

  /** A bit for each record. Every task of a stage has the same records in the same order. */
  newMatchBits(): Uint8Array {
    return new Uint8Array(Math.ceil(this.records / 8));
  }

  private hashAll(): Int32Array {
    const { entries, headers } = this;
    // A fresh page that is read before it is written faults twice.
    const slots = new Int32Array(2 ** Math.ceil(Math.log2(4 * (headers.length + 1)))).fill(0);
    const mask = slots.length - 2;
    // With the hashes at hand, the loop that waits for memory is a tight one.
    const hashes = new Int32Array(headers.length);
    for (let at = 0; at < hashes.length; at++) {
      const keyAt = headers[at]! + HEADER_BYTES;
      hashes[at] = hashOf(entries, keyAt, keyAt + entries.view.getInt32(headers[at]! + KEY_SIZE_AT, true));
    }
    for (let at = 0; at < hashes.length; at++) {
      let slot = hashes[at]! & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = hashes[at]!;
      slots[slot + 1] = headers[at]! + HEADER_BYTES;
    }
    this.slots = slots;
    return slots;
  }
}

function setBits(bits: Uint8Array, first: number, end: number): void {
  for (let bit = first; bit < end; bit++) bits[bit >> 3]! |= 1 << (bit & 7);
}

export function hashOf({ bytes, view }: Span, start: number, end: number): number {
  let hash = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) hash = mixed(hash ^ view.getInt32(at, true));
  for (; at < end; at++) hash = mixed(hash ^ bytes[at]!);
  return mixed(hash);
}

function mixed(word: number): number {
  const product = Math.imul(word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

function tooLarge(): RunError {
  return new RunError(
    `The small side of the join unpacks to more than the ${MOST_BYTES / MB} MB that a map may hold. Give the join method: "shuffle", or make that side smaller.`,
  );
}
