import { compareBytes, prefixAt, type Span } from "./bytes.ts";
import { keyEnd, keyStart } from "./records.ts";

/** Up to this many records, insertion beats counting. */
const FEW = 32;

/**
 * A stable sort of records by key that moves no record. An entry is two integers, four bytes of the key and the
 * record's position, so the records themselves are read only to fetch the next four bytes of keys that tie.
 */
export class RadixSort {
  private readonly records: Span;
  /** The entries, then as much room again. Positions in it count integers, not entries. */
  private readonly entries: Int32Array;
  private readonly spare: number;
  private readonly buckets = new Int32Array(256);
  /** Ranges still to sort, as start, end and the depth in the key of their prefixes. Keys are too long to recurse. */
  private readonly pending: number[] = [];

  constructor(records: Span, entries: Int32Array, spare: number) {
    this.records = records;
    this.entries = entries;
    this.spare = spare;
  }

  sort(start: number, end: number): void {
    if (end - start <= 2) return;
    const { pending } = this;
    this.descend(start, end, 0);
    while (pending.length > 0) {
      const depth = pending.pop()!;
      const to = pending.pop()!;
      this.split(pending.pop()!, to, depth);
    }
  }

  /** For keys that are equal before `depth`: skips what else they all share, and loads their prefixes from there. */
  private descend(start: number, end: number, depth: number): void {
    const { records, entries } = this;
    const { bytes } = records;
    const first = keyStart(records, entries[start + 1]!) + depth;
    const left = keyEnd(records, entries[start + 1]!) - first;
    let shared = left;
    for (let i = start + 2; i < end && shared > 0; i += 2) {
      const at = keyStart(records, entries[i + 1]!) + depth;
      let same = 0;
      while (same < shared && bytes[at + same] === bytes[first + same]) same++;
      shared = same;
    }
    // No key is the start of another, so keys that share the whole of one are equal.
    if (shared === left) return;
    for (let i = start; i < end; i += 2) {
      const record = entries[i + 1]!;
      entries[i] = prefixAt(records, keyStart(records, record) + depth + shared, keyEnd(records, record));
    }
    this.pending.push(start, end, depth + shared);
  }

  /** Distributes a range by the eight highest bits in which its prefixes differ. */
  private split(start: number, end: number, depth: number): void {
    const { entries, buckets, spare } = this;
    if (end - start <= 2 * FEW) {
      this.insert(start, end, depth);
      return;
    }
    let differing = 0;
    for (let i = start + 2; i < end; i += 2) differing |= entries[i]! ^ entries[start]!;
    if (differing === 0) {
      this.descend(start, end, depth + 4);
      return;
    }
    const shift = Math.max(0, 24 - Math.clz32(differing));
    const sign = shift === 24 ? 0x80 : 0;
    buckets.fill(0);
    for (let i = start; i < end; i += 2) buckets[((entries[i]! >> shift) & 0xff) ^ sign]! += 2;
    for (let bucket = 0, at = start; bucket < 256; bucket++) {
      const size = buckets[bucket]!;
      if (size > 2) this.pending.push(at, at + size, depth);
      buckets[bucket] = spare + at;
      at += size;
    }
    for (let i = start; i < end; i += 2) {
      const prefix = entries[i]!;
      const bucket = ((prefix >> shift) & 0xff) ^ sign;
      const to = buckets[bucket]!;
      buckets[bucket] = to + 2;
      entries[to] = prefix;
      entries[to + 1] = entries[i + 1]!;
    }
    entries.copyWithin(start, spare + start, spare + end);
  }

  private insert(start: number, end: number, depth: number): void {
    const { entries } = this;
    for (let i = start + 2; i < end; i += 2) {
      const prefix = entries[i]!;
      const record = entries[i + 1]!;
      let to = i;
      for (; to > start; to -= 2) {
        const before = entries[to - 2]!;
        if (before < prefix || (before === prefix && this.compare(entries[to - 1]!, record, depth + 4) <= 0)) break;
        entries[to] = before;
        entries[to + 1] = entries[to - 1]!;
      }
      entries[to] = prefix;
      entries[to + 1] = record;
    }
  }

  private compare(a: number, b: number, depth: number): number {
    const { records } = this;
    const aStart = keyStart(records, a) + depth;
    const bStart = keyStart(records, b) + depth;
    return compareBytes(records, aStart, keyEnd(records, a), records, bStart, keyEnd(records, b));
  }
}
