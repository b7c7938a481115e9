import { compareBytes, prefixAt, SIGN, type Span } from "./bytes.ts";
import { keyEnd, keyStart } from "./records.ts";

/** Up to this many records, insertion beats counting. */
const FEW = 24;
const MAX_DIGIT_BITS = 12;

/**
 * A stable sort of records by key that moves no record. An entry is two integers, four bytes of the key and the
 * record's position, so the records themselves are read only to fetch the next four bytes of keys that tie.
 */
export class RadixSort {
  private readonly records: Span;
  /** Positions in it count integers, not entries. Its start is spare room, as long as any range that is sorted. */
  private readonly entries: Int32Array;
  private readonly buckets = new Int32Array(1 << MAX_DIGIT_BITS);
  /** Ranges still to sort, as start, end and the depth in the key of their prefixes. Keys are too long to recurse. */
  private readonly pending: number[] = [];

  constructor(records: Span, entries: Int32Array) {
    this.records = records;
    this.entries = entries;
  }

  /** `loaded` is where in the keys the entries' prefixes are from, if the keys are equal before that. */
  sort(start: number, end: number, loaded: number | undefined): void {
    if (end - start <= 2) return;
    const { pending } = this;
    if (loaded === undefined) this.descend(start, end, 0);
    else pending.push(start, end, loaded);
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
    this.load(start, end, depth + shared);
    this.pending.push(start, end, depth + shared);
  }

  private load(start: number, end: number, depth: number): void {
    const { records, entries } = this;
    // Only touches the records, so that the cache misses overlap.
    for (let i = start; i < end; i += 2) entries[i] = records.bytes[entries[i + 1]!]!;
    for (let i = start; i < end; i += 2) {
      const record = entries[i + 1]!;
      entries[i] = prefixAt(records, keyStart(records, record) + depth, keyEnd(records, record));
    }
  }

  /** Distributes a range by the highest bits in which its prefixes differ, into about as many buckets as records. */
  private split(start: number, end: number, depth: number): void {
    if (end - start <= 2 * FEW) {
      this.insert(start, end, depth);
      return;
    }
    const differing = this.differingBits(start, end);
    if (differing === 0) {
      this.descend(start, end, depth + 4);
      return;
    }
    const bits = Math.min(MAX_DIGIT_BITS, 31 - Math.clz32(end - start));
    const shift = Math.max(0, 32 - Math.clz32(differing) - bits);
    const mask = (1 << bits) - 1;
    this.tally(start, end, shift, mask);
    this.place(start, mask, depth);
    this.distribute(start, end, shift, mask);
    this.entries.copyWithin(start, 0, end - start);
  }

  // Each loop has a method to itself: V8 compiles a long loop as it runs, and must give up at the code after it.
  private differingBits(start: number, end: number): number {
    const { entries } = this;
    const first = entries[start]!;
    let differing = 0;
    for (let i = start + 2; i < end; i += 2) differing |= entries[i]! ^ first;
    return differing;
  }

  private tally(start: number, end: number, shift: number, mask: number): void {
    const { entries, buckets } = this;
    buckets.fill(0, 0, mask + 1);
    for (let i = start; i < end; i += 2) buckets[digit(entries[i]!, shift, mask)]! += 2;
  }

  /** Turns the buckets' sizes into their places in the spare room. */
  private place(start: number, mask: number, depth: number): void {
    const { buckets, pending } = this;
    for (let bucket = 0, at = 0; bucket <= mask; bucket++) {
      const size = buckets[bucket]!;
      if (size > 2) pending.push(start + at, start + at + size, depth);
      buckets[bucket] = at;
      at += size;
    }
  }

  private distribute(start: number, end: number, shift: number, mask: number): void {
    const { entries, buckets } = this;
    for (let i = start; i < end; i += 2) {
      const prefix = entries[i]!;
      const bucket = digit(prefix, shift, mask);
      const to = buckets[bucket]!;
      buckets[bucket] = to + 2;
      entries[to] = prefix;
      entries[to + 1] = entries[i + 1]!;
    }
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

function digit(prefix: number, shift: number, mask: number): number {
  return ((prefix ^ SIGN) >>> shift) & mask;
}
