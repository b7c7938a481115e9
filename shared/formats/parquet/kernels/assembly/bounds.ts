// Finds the least and the greatest of some values in the plain encoding.

import { BYTES, FLOATING, ROOM_AT, SIGNED, SIGNED_BYTES } from "../memory-map";

let greatest: u32 = 0;

export function findLeast(size: u32, width: u32, order: i32): u32 {
  let least: u32 = ROOM_AT;
  greatest = ROOM_AT;
  for (let at: u32 = ROOM_AT; at < u32(ROOM_AT) + size; at += width > 0 ? width : 4 + load<u32>(at)) {
    if (order === FLOATING && Number.isNaN(floatAt(at, width))) {
      greatest = at;
      return at;
    }
    if (isLess(greatest, at, width, order)) greatest = at;
    else if (isLess(at, least, width, order)) least = at;
  }
  return least;
}

export function foundGreatest(): u32 {
  return greatest;
}

function isLess(a: u32, b: u32, width: u32, order: i32): bool {
  if (width === 0) return areBytesLess(a + 4, load<u32>(a), b + 4, load<u32>(b));
  if (order === SIGNED_BYTES && load<i8>(a) !== load<i8>(b)) return load<i8>(a) < load<i8>(b);
  if (order >= BYTES) return areBytesLess(a, width, b, width);
  if (order === FLOATING) return floatAt(a, width) < floatAt(b, width);
  if (order === SIGNED) return width === 4 ? load<i32>(a) < load<i32>(b) : load<i64>(a) < load<i64>(b);
  return width === 4 ? load<u32>(a) < load<u32>(b) : load<u64>(a) < load<u64>(b);
}

function floatAt(at: u32, width: u32): f64 {
  return width === 4 ? f64(load<f32>(at)) : load<f64>(at);
}

function areBytesLess(a: u32, aLength: u32, b: u32, bLength: u32): bool {
  const shared = min(aLength, bLength);
  for (let at: u32 = 0; at < shared; at += 16) {
    const differing = i8x16.bitmask(i8x16.ne(v128.load(a + at), v128.load(b + at)));
    if (differing === 0) continue;
    const first = at + ctz(differing);
    if (first < shared) return load<u8>(a + first) < load<u8>(b + first);
  }
  return aLength < bLength;
}
