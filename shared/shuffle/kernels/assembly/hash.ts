// The default partitioner. Which part holds a key is stored in users' outputs, so these hashes must never change.

import { CONTROL_ESCAPE, STRING_KEY } from "./records";
import { weightedSum } from "./weighted-sum";

/** The powers of 31 from the sixteenth down to 1, and then zeros. */
const POWERS = u32(memory.data(4 * 33));
for (let exponent = 0, power = 1; exponent <= 16; exponent++, power *= 31)
  store<i32>(POWERS + 4 * (16 - exponent), power);

/** Takes the addresses of an encoded key, or of the elements of one that make its group. */
export function partitionOf(start: u32, end: u32, reducers: u32): u32 {
  const tag: u32 = load<u8>(start);
  const mask: u32 = tag < 0x80 ? 0 : 0xff;
  const hash = (tag ^ mask) === STRING_KEY ? textHash(start + 1, end - 1, mask) : bytesHash(start, end);
  return (hash & 0x7fffffff) % reducers;
}

/** Hadoop's Text.hashCode, over signed UTF-8 bytes. */
function textHash(start: u32, end: u32, mask: u32): u32 {
  let hash: u32 = 1;
  let at = start;
  // Sixteen of its steps at once, until a byte needs decoding.
  for (; at < end && mask === 0; at += 16) {
    const bytes = v128.load(at);
    const count = min(end - at, 16);
    if (u32(ctz(i8x16.bitmask(i8x16.eq(bytes, i8x16.splat(CONTROL_ESCAPE))))) < count) break;
    const powers = POWERS + 4 * (16 - count);
    const low = i16x8.extend_low_i8x16_s(bytes);
    hash = hash * load<u32>(powers) + inline.always(weightedSum(low, i16x8.extend_high_i8x16_s(bytes), powers + 4));
  }
  for (; at < end; at++) {
    let byte = u32(load<u8>(at)) ^ mask;
    if (byte === CONTROL_ESCAPE) byte = (u32(load<u8>(++at)) ^ mask) - 1;
    hash = hash * 31 + u32(i32(i8(byte)));
  }
  return hash;
}

/** The bytes of numbers are too regular for that hash. This is FNV-1a's step, and then the last of MurmurHash3. */
function bytesHash(start: u32, end: u32): u32 {
  let hash: u32 = 1;
  for (let at = start; at < end; at++) hash = (hash ^ u32(load<u8>(at))) * 0x01000193;
  hash = (hash ^ (hash >> 16)) * 0x85ebca6b;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35;
  return hash ^ (hash >> 16);
}
