// Turns records of keys and their states into those of the shuffle, whose values have the tag FOLDED.

import { copy, FOLDED_VALUE, keyEnd, keyStart, NULL_VALUE, recordEnd, writeHeader } from "./records";
import { records } from "./sort-buffer";
import { isEmptySum, writeNumber } from "./sums";
import { FIRST_STATE_BYTES } from "./table";

export function encodeFolded(position: u32, size: u32, pairs: u32, noteBytes: u32): u32 {
  const note = records + position + size;
  const value = note + noteBytes + 16;
  const start = value + noteBytes + 18 * pairs + 32;
  copy(value, note, noteBytes);
  store<u8>(value + noteBytes, FOLDED_VALUE);
  let to = start;
  for (let record = records + position; record < note; record = recordEnd(record)) {
    const state = keyEnd(record);
    let end = value + noteBytes + 1;
    for (let pair: u32 = 0; pair < pairs; pair++)
      end = writePair(end, pair === 0 ? state : state + FIRST_STATE_BYTES + 16 * (pair - 1));
    const keyBytes = state - keyStart(record);
    to = writeHeader(to, keyBytes, end - value);
    copy(to, keyStart(record), keyBytes);
    copy(to + keyBytes, value, end - value);
    to += keyBytes + end - value;
  }
  memory.copy(records + position, start, to - start);
  return to - start;
}

function writePair(at: u32, pair: u32): u32 {
  if (!isEmptySum(pair) || load<f64>(pair, 8) !== 0)
    return writeNumber(writeNumber(at, load<f64>(pair)), load<f64>(pair, 8));
  store<u8>(at, NULL_VALUE);
  return at + 1;
}
