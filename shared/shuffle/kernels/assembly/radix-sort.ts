// A stable sort of records by key that moves no record. It sorts entries by their prefixes, and reads the records
// themselves only for keys that tie.

import { ENTRY, loadPrefixes, touch } from "./prefixes";
import { compareKeys } from "./records";

/** Up to this many records, insertion beats counting. */
const FEW: u32 = 16;
/** Neighbouring buckets of few records are finished together, about this many records at a time. */
const STRETCH: u32 = 48;
/** In place of the depth of a range that needs only insertion. */
const NEARLY_SORTED: u32 = 0;
const MAX_DIGIT_BITS: u32 = 11;
const BUCKETS = u32(memory.data(4 << MAX_DIGIT_BITS));

/** A stack of ranges still to sort, the first on top, with the depth that their prefixes reach to. */
let top: u32 = 0;
let bottom: u32 = 0;
let spare: u32 = 0;

/** Takes on entries whose prefixes reach to `depth`. `room` takes as many entries, and `stack` 6 bytes for each. */
export function beginSort(start: u32, end: u32, depth: u32, room: u32, stack: u32): void {
  spare = room;
  top = stack;
  bottom = stack;
  push(start, end, depth);
}

/** Puts the entries before `end` in their final order. Going a little at a time leaves their records in the cache. */
export function sortBefore(end: u32): void {
  while (top > bottom && load<u32>(top - 12) < end) {
    top -= 12;
    split(load<u32>(top), load<u32>(top, 4), load<u32>(top, 8));
  }
}

function push(start: u32, end: u32, depth: u32): void {
  if (end - start <= ENTRY) return;
  store<u32>(top, start);
  store<u32>(top, end, 4);
  store<u32>(top, depth, 8);
  top += 12;
}

/** Distributes a range by the highest bits in which its prefixes differ, into about as many buckets as records. */
function split(start: u32, end: u32, depth: u32): void {
  if (depth === NEARLY_SORTED) {
    touch(start, end, 0);
    insert(start, end);
    return;
  }
  const first = load<u32>(start, 4);
  let differing: u32 = 0;
  for (let entry = start; entry < end; entry += ENTRY) differing |= load<u32>(entry, 4) ^ first;
  if (differing === 0) {
    const reach = loadPrefixes(start, end, depth);
    if (reach > 0) push(start, end, reach);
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

/** Turns the buckets' sizes into their places in the spare room, and stacks what will be left to do. */
function place(start: u32, end: u32, mask: u32, depth: u32): void {
  let at = end;
  let stretchEnd = end;
  for (let bucket = BUCKETS + (mask << 2); bucket >= BUCKETS; bucket -= 4) {
    const size = load<u32>(bucket);
    at -= size;
    store<u32>(bucket, spare + at - start);
    if (size > FEW * ENTRY) {
      push(at + size, stretchEnd, NEARLY_SORTED);
      push(at, at + size, depth);
      stretchEnd = at;
    } else if (stretchEnd - at >= STRETCH * ENTRY) {
      push(at, stretchEnd, NEARLY_SORTED);
      stretchEnd = at;
    }
  }
  push(start, stretchEnd, NEARLY_SORTED);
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
