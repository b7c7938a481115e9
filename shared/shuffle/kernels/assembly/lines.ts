// Turns encoded pairs of strings, or of a string and a sum, into the lines that `text()` would write for them.

import { writeDecimal } from "./decimals";
import {
  CONTROL_ESCAPE,
  compareKeys,
  copyAbove,
  keyEnd,
  keyStart,
  NULL_VALUE,
  recordEnd,
  SHORT_ASCII_VALUE,
  STRING_KEY,
  UTF8_VALUE,
} from "./records";
import { addEncoded, clearSum, isEmptySum, rounded } from "./sums";

const TAB: u8 = 9;
const LF: u8 = 10;
const CR: u8 = 13;

const SUM = u32(memory.data(16));

let end: u32 = 0;
let lines = 0;
/** What the last call for several groups took. */
let groups = 0;
let pairs = 0;

export function resetLines(at: u32): void {
  end = at;
  lines = 0;
}

export function linesEnd(): u32 {
  return end;
}

export function lineCount(): i32 {
  return lines;
}

export function recordCount(): i32 {
  return pairs;
}

export function groupCount(): i32 {
  return groups;
}

export function addPair(record: u32): bool {
  const to = writeLine(record, end);
  if (to === 0) return false;
  end = to;
  lines++;
  return true;
}

export function addSmallGroups(start: u32, blockEnd: u32, most: f64): u32 {
  groups = 0;
  pairs = 0;
  let group = start;
  let to = end;
  let size = 0;
  let record = start;
  while (true) {
    to = writeLine(record, to);
    record = recordEnd(record);
    if (to === 0 || f64(++size) > most || record === blockEnd) return group;
    if (compareKeys(group, record) === 0) continue;
    group = record;
    end = to;
    lines += size;
    pairs += size;
    size = 0;
    groups++;
  }
}

export function addSmallSums(start: u32, blockEnd: u32, most: f64): u32 {
  groups = 0;
  pairs = 0;
  let group = start;
  while (true) {
    let record = group;
    let size = 0;
    clearSum(SUM);
    do {
      const value = keyEnd(record);
      record = recordEnd(record);
      if (!addEncoded(SUM, value, record) || f64(++size) > most || record === blockEnd) return group;
    } while (compareKeys(group, record) === 0);
    const to = writeSumLine(group, end);
    if (to === 0) return group;
    group = record;
    end = to;
    lines++;
    pairs += size;
    groups++;
  }
}

function writeSumLine(record: u32, at: u32): u32 {
  if (isEmptySum(SUM)) return 0;
  const key = keyStart(record);
  const tab = load<u8>(key) === STRING_KEY ? copyAbove(CR, key + 1, keyEnd(record) - 1, at) : 0;
  const to = tab === 0 ? 0 : writeDecimal(tab + 1, rounded(SUM));
  if (to === 0) return 0;
  store<u8>(tab, TAB);
  store<u8>(to, LF);
  return to + 1;
}

/** Like `copyAbove`, but only an escape or a line end stops it. */
function copyLine(start: u32, stop: u32, to: u32): u32 {
  for (let at = start; at < stop; at += 16) {
    const bytes = v128.load(at);
    const lineEnds = i8x16.bitmask(v128.or(i8x16.eq(bytes, i8x16.splat(LF)), i8x16.eq(bytes, i8x16.splat(CR))));
    if (lineEnds !== 0 && at + ctz(lineEnds) < stop) return 0;
  }
  return copyAbove(CONTROL_ESCAPE, start, stop, to);
}

/** Returns where the line ends, or 0 for a pair that must be decoded. */
function writeLine(record: u32, at: u32): u32 {
  const key = keyStart(record);
  const value = keyEnd(record);
  const tag: u32 = load<u8>(value);
  const alone = tag <= NULL_VALUE;
  if (load<u8>(key) !== STRING_KEY || !(alone || tag === UTF8_VALUE || tag >= SHORT_ASCII_VALUE)) return 0;
  // A field may hold no tab or line end. A key alone may hold a tab, but a line end in it must be reported.
  let to = copyAbove(CR, key + 1, value - 1, at);
  if (to === 0 && alone) to = copyLine(key + 1, value - 1, at);
  if (to !== 0 && !alone) {
    store<u8>(to, TAB);
    to = copyAbove(CR, value + (tag === UTF8_VALUE ? 5 : 1), recordEnd(record), to + 1);
  }
  if (to === 0) return 0;
  store<u8>(to, LF);
  return to + 1;
}
