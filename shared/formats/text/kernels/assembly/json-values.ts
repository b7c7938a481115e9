// Checks JSON as strictly as `JSON.parse` does. Each `after…` gives the address past a value, or 0 if it is not valid.

import { MINUS, QUOTE, SPACE, ZERO } from "./slots";

export const BACKSLASH: u32 = 0x5c;
export const COMMA: u32 = 0x2c;
export const COLON: u32 = 0x3a;
export const POINT: u32 = 0x2e;
export const OPEN_OBJECT: u32 = 0x7b;
export const CLOSE_OBJECT: u32 = 0x7d;
const OPEN_ARRAY: u32 = 0x5b;
const TAB: u32 = 0x09;
const PLUS: u32 = 0x2b;

// Four letters of each, as one word.
export const NULL_WORD: u32 = 0x6c6c756e;
export const TRUE_WORD: u32 = 0x65757274;
export const FALS_WORD: u32 = 0x736c6166;

/** Anything deeper is left to `JSON.parse`. */
const MOST_DEPTH = 64;

export function byteAt(at: usize): u32 {
  return load<u8>(at);
}

/** JSON's other two spaces end a line. */
export function afterSpaces(start: usize): usize {
  let at = start;
  while (byteAt(at) <= SPACE && (byteAt(at) === SPACE || byteAt(at) === TAB)) at++;
  return at;
}

/** The first quote, backslash or control character. */
export function plainTextEnd(start: usize): usize {
  let at = start;
  while (true) {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)));
    const found = i8x16.bitmask(v128.or(marks, i8x16.le_u(bytes, i8x16.splat(0x1f))));
    if (found) return at + ctz(found);
    at += 16;
  }
}

/** Takes any address between a string's characters. */
export function afterString(start: usize): usize {
  let at = start;
  while (true) {
    at = inline.always(plainTextEnd(at));
    if (byteAt(at) === QUOTE) return at + 1;
    if (byteAt(at) !== BACKSLASH) return 0;
    const letter = byteAt(at + 1);
    at += 2;
    if (letter === 0x75) {
      for (const end = at + 4; at < end; at++) if (!isDigit(at) && (byteAt(at) | 0x20) - 0x61 >= 6) return 0;
    } else if (!isShortEscape(letter)) return 0;
  }
}

/** One of `"\/bfnrt`. */
function isShortEscape(letter: u32): bool {
  if (letter === QUOTE || letter === BACKSLASH || letter === 0x2f) return true;
  return letter === 0x62 || letter === 0x66 || letter === 0x6e || letter === 0x72 || letter === 0x74;
}

function isDigit(at: usize): bool {
  return byteAt(at) - ZERO < 10;
}

function afterDigits(start: usize): usize {
  let at = start;
  for (let run = 16; run === 16; at += run) {
    run = ctz(~i8x16.bitmask(i8x16.le_u(i8x16.sub(v128.load(at), i8x16.splat(<i8>ZERO)), i8x16.splat(9))));
  }
  return at === start ? 0 : at;
}

function afterNumber(start: usize): usize {
  let at = start + <usize>(byteAt(start) === MINUS);
  at = byteAt(at) === ZERO ? at + 1 : inline.always(afterDigits(at));
  if (at && byteAt(at) === POINT) at = inline.always(afterDigits(at + 1));
  if (!at || (byteAt(at) | 0x20) !== 0x65) return at;
  return afterDigits(at + (byteAt(at + 1) === PLUS || byteAt(at + 1) === MINUS ? 2 : 1));
}

export function afterValue(at: usize, depth: i32): usize {
  const byte = byteAt(at);
  if (byte === QUOTE) return afterString(at + 1);
  if (byte <= ZERO + 9) return inline.always(afterNumber(at));
  if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) return depth < MOST_DEPTH ? afterMembers(at, depth + 1) : 0;
  const word = load<u32>(at);
  if (word === NULL_WORD || word === TRUE_WORD) return at + 4;
  return word === FALS_WORD && byteAt(at + 4) === 0x65 ? at + 5 : 0;
}

function afterMembers(start: usize, depth: i32): usize {
  // In ASCII, each closing bracket comes two after its opening one.
  const close = byteAt(start) + 2;
  let at = afterSpaces(start + 1);
  if (byteAt(at) === close) return at + 1;
  while (true) {
    if (close === CLOSE_OBJECT) {
      at = byteAt(at) === QUOTE ? afterString(at + 1) : 0;
      if (!at) return 0;
      at = inline.always(afterSpaces(at));
      if (byteAt(at) !== COLON) return 0;
      at = inline.always(afterSpaces(at + 1));
    }
    at = afterValue(at, depth);
    if (!at) return 0;
    at = inline.always(afterSpaces(at));
    if (byteAt(at) !== COMMA) return byteAt(at) === close ? at + 1 : 0;
    at = inline.always(afterSpaces(at + 1));
  }
}
