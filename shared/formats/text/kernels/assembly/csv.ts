// Picks cells from ordinary rows. Any line that a rule of the CSV reader might apply to is left to that reader.

import { ABSENT, FULL_SLOT_BYTES, INPUT, MOST_FIELDS, PLAN, SCRATCH, SLOTS, STRING } from "../memory-map";
import { addText, begin, beginText, CR, endLine, LF, putNumber, QUOTE, SPACE, sameBytes, slotAfter } from "./slots";

// The words of the plan, which `csv/pick-plan.ts` writes.
const DELIMITER = PLAN;
const QUOTE_MARK = PLAN + 4;
const ESCAPE_MARK = PLAN + 8;
const COMMENT_START = PLAN + 12;
const DECIMAL_MARK = PLAN + 16;
const SPACED = PLAN + 20;
const WIDTH = PLAN + 24;
const EMPTY_FROM = PLAN + 28;
const HAS_HEADER = PLAN + 32;
const FIRST_NAME = PLAN + 36;
const FIRST_NAME_BYTES = PLAN + 40;
const COLUMN_COUNT = PLAN + 44;
/** Two words for each: its position or -1, and whether it holds numbers. */
const COLUMNS = PLAN + 48;

/** Two words for each cell of the current row: where its text begins and ends. */
const CELLS: usize = SCRATCH;
/** The address of every delimiter, quote, escape and line end. */
const MARKS: usize = CELLS + MOST_FIELDS * 8;

/** Takes the length of the input, and returns that of the slots. */
export function pickCsv(length: usize): usize {
  const end: usize = <usize>INPUT + length;
  begin(end);
  findMarks(end);
  const delimiter = load<u32>(DELIMITER);
  const spaced = load<u32>(SPACED);
  const cellsEnd = CELLS + load<u32>(WIDTH) * 8;
  let slot: usize = SLOTS;
  let mark = MARKS;
  for (let line: usize = INPUT; line < end && slot < <usize>(SLOTS + FULL_SLOT_BYTES); ) {
    let cell = CELLS;
    let doubled = false;
    let whole = false;
    // Each turn takes one cell, and leaves `mark` at what follows it.
    for (let start = line; cell < cellsEnd; mark += 4) {
      let at = load<usize>(mark);
      let byte = <u32>load<u8>(at);
      let cellEnd = at;
      if (spaced && cell > CELLS) while (<u32>load<u8>(start) === SPACE) start++;
      if (byte === QUOTE && at === start) {
        start++;
        do {
          mark += 4;
          cellEnd = load<usize>(mark);
          byte = load<u8>(cellEnd);
          if (<u32>load<u16>(cellEnd) === (QUOTE | (QUOTE << 8))) {
            doubled = true;
            mark += 4;
            byte = delimiter;
          }
        } while (byte === delimiter);
        if (byte !== QUOTE) break;
        mark += 4;
        at = load<usize>(mark);
        if (at !== cellEnd + 1) break;
        byte = load<u8>(at);
      }
      store<usize>(cell, start);
      store<usize>(cell, cellEnd, 4);
      cell += 8;
      if (byte !== delimiter) {
        whole = cell === cellsEnd && inline.always(isLineEnd(byte));
        break;
      }
      start = at + 1;
    }
    while (!inline.always(isLineEnd(load<u8>(load<usize>(mark))))) mark += 4;
    const lineEnd = load<usize>(mark);
    const picked = whole && inline.always(isOrdinary(line, cellsEnd, doubled));
    if (picked) inline.always(putCells(slot, doubled));
    line = inline.always(endLine(slot, picked, line, lineEnd));
    mark += (line - lineEnd) * 4;
    slot = slotAfter(slot, picked ? load<u32>(COLUMN_COUNT) + 1 : 1);
  }
  return slot - SLOTS;
}

function isLineEnd(byte: u32): bool {
  return byte === LF || byte === CR;
}

function findMarks(end: usize): void {
  const delimiter = v128.load8_splat(DELIMITER);
  const quote = v128.load8_splat(QUOTE_MARK);
  const escapeMark = v128.load8_splat(ESCAPE_MARK);
  const lf = i8x16.splat(<i8>LF);
  const cr = i8x16.splat(<i8>CR);
  let mark = MARKS;
  for (let at: usize = INPUT; at <= end; at += 64) {
    let found =
      inline.always(marksAt(at, delimiter, quote, escapeMark, lf, cr)) |
      (inline.always(marksAt(at + 16, delimiter, quote, escapeMark, lf, cr)) << 16) |
      (inline.always(marksAt(at + 32, delimiter, quote, escapeMark, lf, cr)) << 32) |
      (inline.always(marksAt(at + 48, delimiter, quote, escapeMark, lf, cr)) << 48);
    const next = mark + <usize>popcnt(found) * 4;
    // Writing some too many costs less than the mispredicted end of an exact loop.
    do {
      found = inline.always(putFour(mark, at, found));
      found = inline.always(putFour(mark + 16, at, found));
      mark += 32;
    } while (found);
    mark = next;
  }
}

function marksAt(at: usize, delimiter: v128, quote: v128, escapeMark: v128, lf: v128, cr: v128): u64 {
  const bytes = v128.load(at);
  const ends = v128.or(i8x16.eq(bytes, lf), i8x16.eq(bytes, cr));
  const quoting = v128.or(i8x16.eq(bytes, quote), i8x16.eq(bytes, escapeMark));
  return <u64>(<u32>i8x16.bitmask(v128.or(v128.or(ends, quoting), i8x16.eq(bytes, delimiter))));
}

/** Returns the bits that are left. */
function putFour(mark: usize, at: usize, first: u64): u64 {
  const second = first & (first - 1);
  const third = second & (second - 1);
  const fourth = third & (third - 1);
  store<usize>(mark, at + <usize>ctz(first));
  store<usize>(mark, at + <usize>ctz(second), 4);
  store<usize>(mark, at + <usize>ctz(third), 8);
  store<usize>(mark, at + <usize>ctz(fourth), 12);
  return fourth & (fourth - 1);
}

/** Whether the row is sure to be no comment, no empty row, no totals and no header, and to have no unnamed value. */
function isOrdinary(line: usize, cellsEnd: usize, doubled: bool): bool {
  if (<u32>load<u8>(line) === load<u32>(COMMENT_START)) return false;
  for (let cell = CELLS + load<u32>(EMPTY_FROM) * 8; cell < cellsEnd; cell += 8) {
    if (load<usize>(cell) !== load<usize>(cell, 4)) return false;
  }
  let filled = CELLS;
  while (filled < cellsEnd && load<usize>(filled) === load<usize>(filled, 4)) filled += 8;
  if (filled === cellsEnd || inline.always(mayBeSpace(load<usize>(filled)))) return false;

  const start = load<usize>(CELLS);
  const end = load<usize>(CELLS, 4);
  // The first four letters, in lower case, of "total", "grand", "subtotal" and "sub-total".
  const word = load<u32>(start) | 0x20202020;
  if (word === 0x61746f74 || word === 0x6e617267 || word === 0x74627573 || word === 0x2d627573) return false;
  if (!load<u32>(HAS_HEADER)) return true;
  if (doubled && quoteFrom(start, end) < end) return false;
  const nameEnd = start + load<u32>(FIRST_NAME_BYTES);
  if (nameEnd > end || !inline.always(sameBytes(start, PLAN + load<u32>(FIRST_NAME), nameEnd - start))) return true;
  return nameEnd < end && !mayBeSpace(nameEnd);
}

/** True of every character that `trim` removes, and of some others. */
function mayBeSpace(at: usize): bool {
  const byte = <u32>load<u8>(at);
  if (byte < 0x80) return byte <= SPACE;
  return byte === 0xc2 || byte === 0xe1 || byte === 0xe2 || byte === 0xef || load<u16>(at) === 0x80e3;
}

function quoteFrom(start: usize, end: usize): usize {
  let at = start;
  while (at < end && <u32>load<u8>(at) !== QUOTE) at++;
  return at;
}

function putCells(lineSlot: usize, doubled: bool): void {
  const count = load<u32>(COLUMN_COUNT);
  for (let column: u32 = 0; column < count; column++) {
    const slot = slotAfter(lineSlot, column + 1);
    const position = load<i32>(COLUMNS + column * 8);
    if (position < 0) {
      store<u32>(slot, ABSENT);
      continue;
    }
    let start = load<usize>(CELLS + position * 8);
    const end = load<usize>(CELLS + position * 8, 4);
    const numeric = load<u32>(COLUMNS + column * 8, 4);
    if (numeric && inline.always(putNumber(slot, start, end, load<u32>(DECIMAL_MARK)))) continue;
    beginText(slot, STRING);
    if (doubled) {
      for (let quote = quoteFrom(start, end); quote < end; quote = quoteFrom(start, end)) {
        addText(slot, start, quote + 1);
        start = quote + 2;
      }
    }
    inline.always(addText(slot, start, end));
  }
}
