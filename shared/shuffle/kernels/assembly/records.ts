// Records as in `shared/shuffle/format.md`, by address. Reads and writes may pass their end by up to 15 bytes.

import * as KeyTag from "../../codec/key-tags";
import * as Layout from "../../codec/record-layout";
import * as ValueTag from "../../codec/value-tags";

// The codec's own constants, with the types that the kernels compare them as.
export const BLOCK_BYTES = u32(Layout.BLOCK_BYTES);
export const STRING_KEY = u32(KeyTag.STRING);
export const CONTROL_ESCAPE = u8(KeyTag.ESCAPE);
export const NULL_VALUE = u32(ValueTag.NULL);
export const INT32_VALUE = u32(ValueTag.INT32);
export const FLOAT_VALUE = u32(ValueTag.FLOAT);
export const UTF8_VALUE = u32(ValueTag.UTF8);
export const ARRAY_VALUE = u32(ValueTag.ARRAY);
export const FOLDED_VALUE = u32(ValueTag.FOLDED);
export const SMALL_INTEGER_VALUE = u32(ValueTag.SMALL_INTEGER);
export const SHORT_ASCII_VALUE = u32(ValueTag.SHORT_ASCII);
const LONG = u32(Layout.LONG);

export function keyStart(record: u32): u32 {
  return record + (load<u8>(record) === LONG ? 9 : 2);
}

export function keyEnd(record: u32): u32 {
  const length: u32 = load<u8>(record);
  return record + (length === LONG ? 9 + load<u32>(record, 1) : 2 + length);
}

export function recordEnd(record: u32): u32 {
  const length: u32 = load<u8>(record);
  return (
    record + (length === LONG ? 9 + load<u32>(record, 1) + load<u32>(record, 5) : 2 + length + load<u8>(record, 1))
  );
}

/** Returns where the key goes. */
export function writeHeader(record: u32, keyBytes: u32, valueBytes: u32): u32 {
  if (keyBytes < LONG && valueBytes < LONG) {
    store<u16>(record, keyBytes | (valueBytes << 8));
    return record + 2;
  }
  store<u8>(record, LONG);
  store<u32>(record, keyBytes, 1);
  store<u32>(record, valueBytes, 5);
  return record + 9;
}

/** For a value that has shrunk, and was under 255 bytes already. */
export function setValueBytes(record: u32, valueBytes: u32): void {
  if (load<u8>(record) === LONG) store<u32>(record, valueBytes, 5);
  else store<u8>(record, valueBytes, 1);
}

/** Up to eight bytes, the first lowest, padded with zeros. */
export function wordAt(at: u32, length: i32): u64 {
  const mask = select<u64>(u64.MAX_VALUE, (u64(1) << (u64(length) << 3)) - 1, length >= 8);
  return load<u64>(at) & select<u64>(mask, 0, length > 0);
}

/** The same as a number that sorts as the bytes do. */
export function prefixAt(at: u32, end: u32): u64 {
  const word = i64x2.splat(wordAt(at, i32(end - at)));
  return i64x2.extract_lane(i8x16.shuffle(word, word, 7, 6, 5, 4, 3, 2, 1, 0, 7, 6, 5, 4, 3, 2, 1, 0), 0);
}

/** How many bytes are equal at `a` and `b`, up to `most`. */
export function sharedBytes(a: u32, b: u32, most: i32): i32 {
  for (let at = 0; at < most; at += 16) {
    const differing = i8x16.bitmask(i8x16.ne(v128.load(a + at), v128.load(b + at)));
    if (differing !== 0) return min(most, at + ctz(differing));
  }
  return most;
}

/** Compares the keys of two records. No key is the start of another, so keys that share the whole of one are equal. */
export function compareKeys(a: u32, b: u32): i32 {
  const x = keyStart(a);
  const y = keyStart(b);
  const length = i32(keyEnd(a) - x);
  const shared = sharedBytes(x, y, length);
  return shared === length ? 0 : i32(load<u8>(x + shared)) - i32(load<u8>(y + shared));
}

export function copy(to: u32, from: u32, size: u32): void {
  for (let at: u32 = 0; at < size; at += 16) v128.store(to + at, v128.load(from + at));
}

/** Copies bytes to `to` and returns where they end, or 0 if any is `floor` or less. */
export function copyAbove(floor: u8, start: u32, stop: u32, to: u32): u32 {
  const size = stop - start;
  for (let at: u32 = 0; at < size; at += 16) {
    const bytes = v128.load(start + at);
    v128.store(to + at, bytes);
    const low = i8x16.bitmask(i8x16.le_u(bytes, i8x16.splat(floor)));
    if (low !== 0 && at + ctz(low) < size) return 0;
  }
  return to + size;
}

const TOUCHED = u32(memory.data(4));

/** Keeps loads whose only use is to bring their bytes into the cache from being compiled away. */
export function keep(touched: u32): void {
  store<u32>(TOUCHED, touched);
}
