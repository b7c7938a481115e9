// Makes records of pairs whose keys and values lie end to end as ASCII text.

import { CONTROL_ESCAPE, copy, copyAbove, NULL_VALUE, SHORT_ASCII_VALUE, STRING_KEY } from "./records";
import { records } from "./sort-buffer";

/** In place of a value's length. */
const NULL: u32 = 255;

export function encodePairs(position: u32, count: u32, recordBytes: u32): u32 {
  const textStart = records + position + 2 * count;
  let text = textStart;
  let record = records + recordBytes;
  for (let lengths = records + position; lengths < textStart; lengths += 2) {
    const keyLength: u32 = load<u8>(lengths);
    const given: u32 = load<u8>(lengths, 1);
    const valueLength = given === NULL ? 0 : given;
    store<u8>(record, keyLength + 2);
    store<u8>(record, valueLength + 1, 1);
    store<u8>(record, STRING_KEY, 2);
    const keyEnd = copyAbove(CONTROL_ESCAPE, text, text + keyLength, record + 3);
    if (keyEnd === 0) return 0;
    store<u8>(keyEnd, 0);
    store<u8>(keyEnd, given === NULL ? NULL_VALUE : SHORT_ASCII_VALUE + given, 1);
    copy(keyEnd + 2, text + keyLength, valueLength);
    text += keyLength + valueLength;
    record = keyEnd + 2 + valueLength;
  }
  return record - records;
}
