// Parquet's hybrid of run lengths and packed bits.

import { BIT, INPUT_AT, IS_PACKED, LEFT, MOST, OUTPUT_AT, REPEATED, STATE_AT } from "../memory-map";

function stateOf(word: i32): u32 {
  return load<u32>(STATE_AT + 4 * word);
}

function setState(word: i32, value: u32): void {
  store<u32>(STATE_AT + 4 * word, value);
}

export function decodeRuns(size: u32, width: u32, count: u32): u32 {
  let made: u32 = 0;
  while (made < count && (stateOf(LEFT) > 0 || startRun(size, width))) {
    let some = min(stateOf(LEFT), count - made);
    const output = OUTPUT_AT + 4 * made;
    if (stateOf(IS_PACKED)) {
      const held = ((size << 3) - stateOf(BIT)) / width;
      if (some > 0 && held === 0) break;
      some = min(some, held);
      unpack(output, output + 4 * some, width);
    } else {
      // It may write past the last value, where later ones go.
      for (let at: u32 = 0; at < 4 * some; at += 16) v128.store(output + at, i32x4.splat(stateOf(REPEATED)));
    }
    setState(LEFT, stateOf(LEFT) - some);
    made += some;
  }
  return made;
}

/** Returns false, and changes nothing, if the input ends within the run's header. */
function startRun(size: u32, width: u32): bool {
  let at = stateOf(BIT) >> 3;
  let header: u32 = 0;
  for (let shift: u32 = 0, byte: u32 = 128; byte >= 128; shift += 7) {
    if (at >= size) return false;
    byte = load<u8>(INPUT_AT + at++);
    header |= (byte & 127) << shift;
  }
  if ((header & 1) === 0) {
    const bytes = (width + 7) >> 3;
    if (at + bytes > size) return false;
    const value = u32(load<u64>(INPUT_AT + at) & ((u64(1) << (8 * bytes)) - 1));
    setState(REPEATED, value);
    setState(MOST, max(stateOf(MOST), value));
    at += bytes;
  }
  setState(IS_PACKED, header & 1);
  setState(LEFT, header & 1 ? 8 * min<u32>(header >> 1, 1 << 28) : header >> 1);
  setState(BIT, 8 * at);
  return true;
}

function unpack(start: u32, end: u32, width: u32): void {
  const mask = u32((u64(1) << width) - 1);
  let bit = stateOf(BIT);
  let most = stateOf(MOST);
  let at = start;
  if (width <= 14) {
    // One load holds four values.
    let greatest = i32x4.splat(0);
    for (; at + 16 <= end; at += 16, bit += 4 * width) {
      const word = load<u64>(INPUT_AT + (bit >> 3)) >> (bit & 7);
      const halves = i64x2(word, word >> (2 * width));
      const values = v128.and(i32x4.shuffle(halves, i64x2.shr_u(halves, width), 0, 4, 2, 6), i32x4.splat(mask));
      v128.store(at, values);
      greatest = i32x4.max_u(greatest, values);
    }
    greatest = i32x4.max_u(greatest, i32x4.shuffle(greatest, greatest, 2, 3, 0, 1));
    most = max(most, u32(max(i32x4.extract_lane(greatest, 0), i32x4.extract_lane(greatest, 1))));
  }
  for (; at < end; at += 4, bit += width) {
    const value = u32(load<u64>(INPUT_AT + (bit >> 3)) >> (bit & 7)) & mask;
    store<u32>(at, value);
    most = max(most, value);
  }
  setState(BIT, bit);
  setState(MOST, most);
}
