// An entry is a record's address and then a prefix: a number that sorts as the next bytes of its key do. Each byte is
// one digit of it, with only as many values as the keys span at that place. So a prefix holds nine decimal digits or
// six letters where it would hold four raw bytes, and bytes that all keys share take no room.

import { keep, keyEnd, keyStart } from "./records";
import { weightedSum } from "./weighted-sum";

export const ENTRY: u32 = 8;

const LANES: u32 = 16;
/** For each lane: how many values its digit has, less one; and then what it counts for, in four bytes. */
const SPANS = u32(memory.data(LANES, 16));
const WEIGHTS = u32(memory.data(4 * LANES, 16));

/** Of the keys measured so far, for each lane. */
let least = i8x16.splat(0);
let belowLeastNonzero = least;
let most = least;
/** A digit is its byte less this, or 0. The zeros that end and pad keys would otherwise widen every span. */
let floors = least;

export function beginMeasuring(): void {
  least = i8x16.splat(-1);
  belowLeastNonzero = least;
  most = i8x16.splat(0);
}

/** Makes room in the prefixes for a record's key, from `depth` on. Returns whether that took more room. */
export function measure(record: u32, depth: u32): bool {
  const bytes = inline.always(lanesOf(record, depth));
  const below = i8x16.sub(bytes, i8x16.splat(1));
  const lower = v128.or(i8x16.sub_sat_u(least, bytes), i8x16.sub_sat_u(belowLeastNonzero, below));
  if (!v128.any_true(v128.or(lower, i8x16.sub_sat_u(bytes, most)))) return false;
  least = i8x16.min_u(least, bytes);
  belowLeastNonzero = i8x16.min_u(belowLeastNonzero, below);
  most = i8x16.max_u(most, bytes);
  return true;
}

/** Gives weights to as many lanes as fit in a prefix, and returns how many. */
export function weigh(): u32 {
  floors = i8x16.max_u(least, belowLeastNonzero);
  v128.store(SPANS, i8x16.sub_sat_u(most, floors));
  let lanes: u32 = 0;
  for (let values: u64 = 1; lanes < LANES; lanes++) {
    values *= u64(load<u8>(SPANS + lanes)) + 1;
    if (values > u64(1) << 32) break;
  }
  let weight: u32 = 1;
  for (let lane = LANES; lane-- > 0; ) {
    store<u32>(WEIGHTS + 4 * lane, lane < lanes ? weight : 0);
    if (lane < lanes) weight *= u32(load<u8>(SPANS + lane)) + 1;
  }
  return lanes;
}

/** For a record that has been measured at that depth. */
export function prefixOf(record: u32, depth: u32): u32 {
  const digits = i8x16.sub_sat_u(inline.always(lanesOf(record, depth)), floors);
  return inline.always(weightedSum(i16x8.extend_low_i8x16_u(digits), i16x8.extend_high_i8x16_u(digits), WEIGHTS));
}

export function setPrefixes(start: u32, end: u32, depth: u32): void {
  for (let entry = start; entry < end; entry += ENTRY) store<u32>(entry, prefixOf(load<u32>(entry), depth), 4);
}

/** Gives new prefixes to entries whose keys are equal before `from`. Returns their reach, or 0 if the keys are equal. */
export function loadPrefixes(start: u32, end: u32, from: u32): u32 {
  const first = load<u32>(start);
  // No key is the start of another, so keys that share the whole of one are equal.
  for (let depth = from; depth < keyEnd(first) - keyStart(first); depth += LANES) {
    touch(start, end, depth);
    beginMeasuring();
    for (let entry = start; entry < end; entry += ENTRY) measure(load<u32>(entry), depth);
    if (i8x16.all_true(i8x16.eq(least, most))) continue;
    const reach = depth + weigh();
    setPrefixes(start, end, depth);
    return reach;
  }
  return 0;
}

/** The records lie all over the buffer. Touching their lanes in a tight loop lets the cache misses overlap. */
export function touch(start: u32, end: u32, depth: u32): void {
  let touched: u32 = 0;
  for (let entry = start; entry < end; entry += ENTRY) {
    const at = load<u32>(entry) + depth;
    touched += load<u8>(at) + load<u8>(at, LANES + 1);
  }
  keep(touched);
}

/** Sixteen bytes of a key, padded with zeros. */
function lanesOf(record: u32, depth: u32): v128 {
  const at = keyStart(record) + depth;
  const length = i8x16.splat(i8(min(keyEnd(record) - at, LANES)));
  return v128.and(v128.load(at), i8x16.gt_s(length, i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)));
}
