// Cuts the lines that a process writes into records, and joins records into lines. No byte is decoded.

import * as ValueTag from "../../codec/value-tags";
import {
  CONTROL_ESCAPE,
  compareKeys,
  copy,
  copyAbove,
  keyEnd,
  keyStart,
  recordEnd,
  STRING_KEY,
  sharedBytes,
  writeHeader,
} from "./records";

const LF: u8 = 10;
const CR: u8 = 13;
const RAW_VALUE = u32(ValueTag.RAW);
const NESTED_VALUE = u32(ValueTag.NESTED);

/** What the last call went through. */
let lines = 0;
let groups = 0;
/** The group at which `passSmallGroups` stopped. */
let groupEnd: u32 = 0;
let groupSize = 0;

export function linesPassed(): i32 {
  return lines;
}

export function groupsPassed(): i32 {
  return groups;
}

export function stoppedGroupEnd(): u32 {
  return groupEnd;
}

export function stoppedGroupSize(): i32 {
  return groupSize;
}

/** The first of two bytes, or `end`. */
function find(start: u32, end: u32, a: u8, b: u8): u32 {
  for (let at = start; at < end; at += 16) {
    const bytes = v128.load(at);
    const found = i8x16.bitmask(v128.or(i8x16.eq(bytes, i8x16.splat(a)), i8x16.eq(bytes, i8x16.splat(b))));
    if (found !== 0) return min(end, at + ctz(found));
  }
  return end;
}

function nextLine(stop: u32, end: u32): u32 {
  return stop + (stop + 1 < end && load<u8>(stop) === CR && load<u8>(stop, 1) === LF ? 2 : 1);
}

export function endLinesWithLf(start: u32, end: u32): u32 {
  let to = start;
  lines = 0;
  for (let line = start; line < end; lines++) {
    const stop = find(line, end, LF, CR);
    const next = nextLine(stop, end);
    if (to !== line) memory.copy(to, line, stop - line);
    to += stop - line;
    store<u8>(to++, LF);
    line = next;
  }
  return to;
}

/** Where the key of a line ends: at its separator number `fields`, or else at `stop`. */
function findCut(line: u32, stop: u32, separator: u32, width: u32, fields: u32): u32 {
  const first = load<u8>(separator);
  let left = fields;
  let at = inline.always(find(line, stop, first, first));
  while (at + width <= stop) {
    const matches = width === 1 || sharedBytes(at, separator, width) === width;
    if (matches && --left === 0) return at;
    at = find(at + (matches ? width : 1), stop, first, first);
  }
  return stop;
}

export function splitLines(start: u32, end: u32, block: u32, separator: u32, width: u32, fields: u32): u32 {
  let to = block;
  let count = 0;
  for (let line = start; line < end; count++) {
    const stop = inline.always(find(line, end, LF, CR));
    const cut = inline.always(findCut(line, stop, separator, width, fields));
    const valueBytes = cut === stop ? 0 : stop - cut - width;
    const key = writeHeader(to, cut - line + 2, valueBytes + 1);
    store<u8>(key, STRING_KEY);
    let at = inline.always(copyAbove(CONTROL_ESCAPE, line, cut, key + 1));
    if (at === 0) at = writeEscaped(to, line, cut, valueBytes);
    store<u16>(at, RAW_VALUE << 8);
    copy(at + 2, stop - valueBytes, valueBytes);
    to = at + 2 + valueBytes;
    line = nextLine(stop, end);
  }
  lines = count;
  return to;
}

/** Begins a record again, for a key that holds the byte 0 or 1. Returns where the key's text ends. */
function writeEscaped(record: u32, start: u32, stop: u32, valueBytes: u32): u32 {
  let size = stop - start;
  for (let at = start; at < stop; at++) size += u32(load<u8>(at) <= CONTROL_ESCAPE);
  let to = writeHeader(record, size + 2, valueBytes + 1);
  store<u8>(to++, STRING_KEY);
  for (let at = start; at < stop; at++) {
    const byte = load<u8>(at);
    if (byte <= CONTROL_ESCAPE) store<u8>(to++, CONTROL_ESCAPE);
    store<u8>(to++, byte <= CONTROL_ESCAPE ? byte + 1 : byte);
  }
  return to;
}

export function joinPairs(start: u32, end: u32, text: u32, separator: u32, width: u32): u32 {
  let to = text;
  let count = 0;
  for (let record = start; record < end; count++) {
    const next = recordEnd(record);
    const pair = load<u8>(keyEnd(record)) === NESTED_VALUE ? keyEnd(record) + 1 : record;
    const value = keyEnd(pair);
    const copied = inline.always(copyAbove(CONTROL_ESCAPE, keyStart(pair) + 1, value - 1, to));
    to = copied !== 0 ? copied : writeUnescaped(keyStart(pair) + 1, value - 1, to);
    copy(to, separator, width);
    copy(to + width, value + 1, next - value - 1);
    to += width + next - value;
    store<u8>(to - 1, LF);
    record = next;
  }
  lines = count;
  return to;
}

function writeUnescaped(start: u32, stop: u32, text: u32): u32 {
  let to = text;
  for (let at = start; at < stop; at++) {
    const byte = load<u8>(at);
    store<u8>(to++, byte === CONTROL_ESCAPE ? load<u8>(++at) - 1 : byte);
  }
  return to;
}

export function passSmallGroups(start: u32, end: u32, most: f64): u32 {
  groups = 0;
  lines = 0;
  let group = start;
  while (true) {
    let size = 1;
    let record = recordEnd(group);
    for (; record < end && inline.always(compareKeys(group, record)) === 0; record = recordEnd(record)) size++;
    if (record === end || f64(size) > most) {
      groupEnd = record;
      groupSize = size;
      return group;
    }
    groups++;
    lines += size;
    group = record;
  }
}
