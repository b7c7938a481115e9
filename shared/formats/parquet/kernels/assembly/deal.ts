// Deals the entries of rows, as `encode/shredder.ts` writes them, out to their leaves.

import {
  ENTRIES,
  LEAF_WORDS,
  LEVELS_END,
  MAX_DEFINITION,
  NULLS,
  ROOM_AT,
  SLACK_BYTES,
  VALUE_BYTES,
  VALUES_END,
  WIDTH,
} from "../memory-map";

const LEAF: u32 = 4 * LEAF_WORDS;

let dealt: u32 = 0;

export function dealRows(leaves: u32, size: u32, enough: u32): u32 {
  const start: u32 = ROOM_AT + LEAF * leaves;
  const end = measure(start, start + size, start + enough);
  let free = end + SLACK_BYTES;
  for (let leaf: u32 = ROOM_AT; leaf < start; leaf += LEAF) {
    store<u32>(leaf, free, 4 * LEVELS_END);
    free += 2 * load<u32>(leaf, 4 * ENTRIES);
    store<u32>(leaf, free, 4 * VALUES_END);
    free += load<u32>(leaf, 4 * VALUE_BYTES) + SLACK_BYTES;
  }
  for (let at = start; at < end; ) {
    const rowEnd = at + 4 + load<u32>(at);
    for (at += 4; at < rowEnd; ) at = move(at);
  }
  return end - start;
}

/** Counts what each leaf will get, and returns the end of the last row. */
function measure(start: u32, end: u32, enough: u32): u32 {
  let at = start;
  for (dealt = 0; at < enough && at + 4 <= end && load<u32>(at) <= end - at - 4; dealt++) {
    const rowEnd = at + 4 + load<u32>(at);
    for (at += 4; at < rowEnd; ) {
      const leaf = leafOf(at);
      const length = valueBytes(at, leaf);
      store<u32>(leaf, load<u32>(leaf, 4 * ENTRIES) + 1, 4 * ENTRIES);
      store<u32>(leaf, load<u32>(leaf, 4 * NULLS) + u32(length === 0), 4 * NULLS);
      store<u32>(leaf, load<u32>(leaf, 4 * VALUE_BYTES) + length, 4 * VALUE_BYTES);
      at += 4 + length;
    }
  }
  return at;
}

function move(entry: u32): u32 {
  const leaf = leafOf(entry);
  const length = valueBytes(entry, leaf);
  const level = load<u32>(leaf, 4 * LEVELS_END);
  const to = load<u32>(leaf, 4 * VALUES_END);
  store<u8>(level, load<u8>(entry, 1));
  store<u8>(level + load<u32>(leaf, 4 * ENTRIES), load<u8>(entry));
  for (let at: u32 = 0; at < length; at += 16) v128.store(to + at, v128.load(entry + at, 4));
  store<u32>(leaf, level + 1, 4 * LEVELS_END);
  store<u32>(leaf, to + length, 4 * VALUES_END);
  return entry + 4 + length;
}

function leafOf(entry: u32): u32 {
  return ROOM_AT + LEAF * u32(load<u16>(entry, 2));
}

/** Only a null has none. */
function valueBytes(entry: u32, leaf: u32): u32 {
  if (u32(load<u8>(entry, 1)) < load<u32>(leaf, 4 * MAX_DEFINITION)) return 0;
  const width = load<u32>(leaf, 4 * WIDTH);
  return width > 0 ? width : 4 + load<u32>(entry, 4);
}

export function dealtRows(): u32 {
  return dealt;
}
