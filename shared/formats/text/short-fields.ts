import { SHORT_LINE_BYTES } from "../parts/line-format.ts";

// Writes a line of short fields straight into bytes. Making a string of each number and joining the pieces costs several
// times as much.

const MOST_FIELDS = 16;
/** From about this length on, Node copies a string faster than a loop does. Any number's text is shorter. */
const MOST_CHARS = SHORT_LINE_BYTES / MOST_FIELDS - 1;

const TAB = 0x09;
const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

/** JavaScript writes a number with more zeros after its point with an exponent. */
const MOST_DECIMALS = 6;
const MOST_SCALED = 2 ** 31 - 1;

/** See `LineFormat.writeShort`. It takes arrays of numbers, nulls and short ASCII strings. */
export function writeShortFields(record: unknown, bytes: Buffer, start: number): number {
  if (!Array.isArray(record) || record.length === 0 || record.length > MOST_FIELDS) return 0;
  let at = start;
  for (let i = 0; i < record.length; i++) {
    const field: unknown = record[i];
    if (typeof field === "string") at = writeAscii(field, bytes, at);
    else if (typeof field === "number") at = writeNumber(field, bytes, at);
    else if (field !== null) return 0;
    if (at < 0) return 0;
    bytes[at++] = TAB;
  }
  bytes[at - 1] = LINE_FEED;
  return at;
}

/** Returns its end, or -1. */
function writeAscii(text: string, bytes: Buffer, start: number): number {
  const { length } = text;
  if (length > MOST_CHARS) return -1;
  for (let i = 0; i < length; i++) {
    const code = text.charCodeAt(i);
    if (code <= CARRIAGE_RETURN || code >= 0x80) return -1;
    bytes[start + i] = code;
  }
  return start + length;
}

/** No two decimals of ten digits or fewer are the same float, so the first that gives the number is its shortest text. */
function writeNumber(value: number, bytes: Buffer, start: number): number {
  const magnitude = Math.abs(value);
  for (let decimals = 0, scale = 1; decimals <= MOST_DECIMALS; decimals++, scale *= 10) {
    const scaled = Math.floor(magnitude * scale + 0.5);
    if (!(scaled <= MOST_SCALED)) break;
    if (scaled / scale !== magnitude) continue;
    if (value < 0) bytes[start] = MINUS;
    return writeDecimal(scaled | 0, decimals, bytes, value < 0 ? start + 1 : start);
  }
  // Unlike a template, this keeps the string out of V8's cache of them.
  return Number.isFinite(value) ? writeAscii(JSON.stringify(value), bytes, start) : -1;
}

function writeDecimal(scaled: number, decimals: number, bytes: Buffer, start: number): number {
  let digits = 1;
  for (let limit = 10; scaled >= limit; limit *= 10) digits++;
  const end = start + (decimals === 0 ? digits : Math.max(digits, decimals + 1) + 1);
  const point = decimals === 0 ? -1 : end - decimals - 1;
  for (let at = end - 1, left = scaled; at >= start; at--) {
    if (at === point) {
      bytes[at] = POINT;
    } else {
      const rest = (left / 10) | 0;
      bytes[at] = ZERO + left - 10 * rest;
      left = rest;
    }
  }
  return end;
}
