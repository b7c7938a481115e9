// A stable sort of records by key that moves no record. An entry is a record's address and then four bytes of its key,
// so the records themselves are read only to fetch the next four bytes of keys that tie.

import { compareKeys, keep, keyEnd, keyStart, prefixAt, sharedBytes } from "./records";

export const ENTRY: u32 = 8;

/** Up to this many records, insertion beats counting. */
const FEW: u32 = 16;
const MAX_DIGIT_BITS: u32 = 12;
const BUCKETS = u32(memory.data(4 << MAX_DIGIT_BITS));

/** A stack of ranges still to sort, the first on top, with the depth of their prefixes. Keys are too long to recurse. */
let top: u32 = 0;
let bottom: u32 = 0;
let spare: u32 = 0;

/**
 * Takes on the entries from `start` to `end`. If the keys all begin with the same byte, their prefixes are from after
 * it; if `mixed`, they are loaded anew. `room` takes as many entries, and `stack` 6 bytes for each.
 */
export function beginSort(start: u32, end: u32, mixed: bool, room: u32, stack: u32): void {
  spare = room;
  top = stack;
  bottom = stack;
  if (end - start <= ENTRY) return;
  if (mixed) descend(start, end, 0);
  else push(start, end, 1);
}

/** Puts the entries before `end` in their final order. Going a little at a time leaves their records in the cache. */
export function sortBefore(end: u32): void {
  while (top > bottom && load<u32>(top - 12) < end) {
    top -= 12;
    split(load<u32>(top), load<u32>(top, 4), load<u32>(top, 8));
  }
}

export function loadPrefix(entry: u32, depth: u32): void {
  const record = load<u32>(entry);
  store<u32>(entry, u32(prefixAt(keyStart(record) + depth, keyEnd(record)) >> 32), 4);
}

function push(start: u32, end: u32, depth: u32): void {
  store<u32>(top, start);
  store<u32>(top, end, 4);
  store<u32>(top, depth, 8);
  top += 12;
}

/** For keys that are equal before `depth`: skips what else they all share, and loads their prefixes from there. */
function descend(start: u32, end: u32, depth: u32): void {
  const first = keyStart(load<u32>(start)) + depth;
  const left = i32(keyEnd(load<u32>(start)) - first);
  if (left <= 0) return;
  // The records lie all over the buffer. Touching them in a tight loop lets the cache misses overlap.
  let touched: u32 = 0;
  for (let entry = start; entry < end; entry += ENTRY) touched += load<u8>(load<u32>(entry) + depth);
  keep(touched);
  let shared = left;
  for (let entry = start + ENTRY; entry < end && shared > 0; entry += ENTRY) {
    shared = sharedBytes(first, keyStart(load<u32>(entry)) + depth, shared);
  }
  if (shared === left) return;
  for (let entry = start; entry < end; entry += ENTRY) loadPrefix(entry, depth + shared);
  push(start, end, depth + shared);
}

/** Distributes a range by the highest bits in which its prefixes differ, into about as many buckets as records. */
function split(start: u32, end: u32, depth: u32): void {
  if (end - start <= FEW * ENTRY) {
    insert(start, end);
    return;
  }
  const first = load<u32>(start, 4);
  let differing: u32 = 0;
  for (let entry = start; entry < end; entry += ENTRY) differing |= load<u32>(entry, 4) ^ first;
  if (differing === 0) {
    descend(start, end, depth + 4);
    return;
  }
  const bits = min(MAX_DIGIT_BITS, 30 - clz(u32(end - start)));
  const shift = max(0, 32 - i32(clz(differing)) - i32(bits));
  const mask = (u32(1) << bits) - 1;
  tally(start, end, shift, mask);
  place(start, end, mask, depth);
  distribute(start, end, shift, mask);
  memory.copy(start, spare, end - start);
}

function bucketOf(entry: u32, shift: u32, mask: u32): u32 {
  return BUCKETS + (((load<u32>(entry, 4) >> shift) & mask) << 2);
}

function tally(start: u32, end: u32, shift: u32, mask: u32): void {
  memory.fill(BUCKETS, 0, (mask + 1) << 2);
  for (let entry = start; entry < end; entry += ENTRY) {
    const bucket = bucketOf(entry, shift, mask);
    store<u32>(bucket, load<u32>(bucket) + ENTRY);
  }
}

/** Turns the buckets' sizes into their places in the spare room. */
function place(start: u32, end: u32, mask: u32, depth: u32): void {
  let at = end - start;
  for (let bucket = BUCKETS + (mask << 2); bucket >= BUCKETS; bucket -= 4) {
    const size = load<u32>(bucket);
    at -= size;
    if (size > ENTRY) push(start + at, start + at + size, depth);
    store<u32>(bucket, spare + at);
  }
}

function distribute(start: u32, end: u32, shift: u32, mask: u32): void {
  for (let entry = start; entry < end; entry += ENTRY) {
    const bucket = bucketOf(entry, shift, mask);
    const to = load<u32>(bucket);
    store<u32>(bucket, to + ENTRY);
    store<u64>(to, load<u64>(entry));
  }
}

function insert(start: u32, end: u32): void {
  for (let next = start + ENTRY; next < end; next += ENTRY) {
    const moved = load<u64>(next);
    let to = next;
    for (; to > start; to -= ENTRY) {
      const before = load<u64>(to - ENTRY);
      if (before >> 32 === moved >> 32 ? compareKeys(u32(before), u32(moved)) <= 0 : before < moved) break;
      store<u64>(to, before);
    }
    store<u64>(to, moved);
  }
}
