// Numbers the different values of a column, which are in the plain encoding.

import { DICTIONARY_AT, DICTIONARY_BYTES, INPUT_AT, MOST_ENTRIES, OUTPUT_AT, SLOTS_AT } from "../memory-map";

const SLOT: u32 = 8;

/** Values that were chosen to collide cost no more than this many comparisons each. */
const PROBES_PER_VALUE: i64 = 8;

const ODD = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

let shift: u64 = 0;
let probesLeft: i64 = 0;
let entries: u32 = 0;
let end: u32 = 0;
let indexed: u32 = 0;

export function beginDictionary(count: u32): void {
  const bits = 32 - clz(2 * min<u32>(count, MOST_ENTRIES));
  shift = 64 - bits;
  memory.fill(SLOTS_AT, 0, SLOT << bits);
  probesLeft = PROBES_PER_VALUE * count;
  entries = 0;
  end = DICTIONARY_AT;
}

export function indexValues(size: u32, width: u32, most: u32): i32 {
  const last: u32 = INPUT_AT + size;
  let at: u32 = INPUT_AT;
  let count: u32 = 0;
  for (; count < most && at + 4 <= last; count++) {
    const length = width > 0 ? width : 4 + load<u32>(at);
    if (length > last - at) break;
    const index = indexOf(at, length);
    if (index < 0) return -1;
    store<i32>(OUTPUT_AT + 4 * count, index);
    at += length;
  }
  indexed = at - INPUT_AT;
  return count;
}

function indexOf(value: u32, length: u32): i32 {
  const mask = u32(u64.MAX_VALUE >> shift);
  for (let number = u32(hashOf(value, length) >> shift); probesLeft >= 0; number = (number + 1) & mask, probesLeft--) {
    const slot = SLOTS_AT + SLOT * number;
    if (load<u32>(slot) !== 0) {
      if (isSame(value, load<u32>(slot, 4), length)) return load<u32>(slot) - 1;
      continue;
    }
    if (entries === u32(MOST_ENTRIES) || end + length > u32(DICTIONARY_AT + DICTIONARY_BYTES)) break;
    store<u32>(slot, ++entries);
    store<u32>(slot, end, 4);
    memory.copy(end, value, length);
    end += length;
    return entries - 1;
  }
  return -1;
}

function hashOf(value: u32, length: u32): u64 {
  let hash: u64 = 0;
  for (let at: u32 = 0; at < length; at += 8) {
    const word = load<u64>(value + at);
    hash = (hash ^ (hash >> 29) ^ (length - at < 8 ? word << (8 * (8 - length + at)) : word)) * ODD;
  }
  return (hash ^ (hash >> 32)) * ODD;
}

/** Values of different lengths differ in their first four bytes. */
function isSame(a: u32, b: u32, length: u32): bool {
  for (let at: u32 = 0; at < length; at += 16) {
    const differing = i8x16.bitmask(i8x16.ne(v128.load(a + at), v128.load(b + at)));
    if (differing !== 0) return at + ctz(differing) >= length;
  }
  return true;
}

export function indexedBytes(): u32 {
  return indexed;
}

export function entryCount(): u32 {
  return entries;
}

export function dictionaryBytes(): u32 {
  return end - DICTIONARY_AT;
}
