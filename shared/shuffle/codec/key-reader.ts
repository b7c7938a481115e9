import { inspect } from "node:util";
import type { Key, Scalar } from "../../api/key.ts";
import { NANOS_PER_MILLI, storedDate } from "../../api/values/dates.ts";
import { Decimal, type Numeric } from "../../api/values/decimal.ts";
import type { Span } from "./bytes.ts";
import * as Tag from "./key-tags.ts";
import { MAGNITUDE_BYTES } from "./key-writer.ts";

/** 0xff for the tag of a descending element, else 0: XOR with it gives the ascending bytes. */
function maskOf(tag: number): number {
  return tag < 0x80 ? 0 : 0xff;
}

/** Reads the key at `from.at` and moves past it. Of a tuple it reads at most `elements`. See also `withKeyTypes`. */
export function readKey(from: Span, elements: number): Key {
  const tag = from.bytes[from.at]!;
  if ((tag ^ maskOf(tag)) !== Tag.TUPLE) return readScalar(from);
  const end = Tag.END ^ maskOf(tag);
  const tuple: Scalar[] = [];
  from.at++;
  while (tuple.length < elements) {
    if (from.bytes[from.at] === end) {
      from.at++;
      break;
    }
    tuple.push(readScalar(from));
  }
  return tuple;
}

/** More elements than a key can have. */
export const WHOLE_KEY = 1 << 29;

/** Of an ascending key: the number that it is or begins with, or else NaN. */
export function readLeadingNumber(from: Span): number {
  if (from.bytes[from.at] === Tag.TUPLE) from.at++;
  const tag = from.bytes[from.at++];
  const isNegative = tag === Tag.NEGATIVE;
  if ((!isNegative && tag !== Tag.POSITIVE) || readMagnitude(from, isNegative ? 0xff : 0)) return Number.NaN;
  return isNegative ? -float.getFloat64(0) : float.getFloat64(0);
}

export function readScalar(from: Span): Scalar {
  const tag = from.bytes[from.at++]!;
  const mask = maskOf(tag);
  switch (tag ^ mask) {
    case Tag.STRING:
      return readString(from, mask);
    case Tag.POSITIVE:
      return readNumber(from, mask, false);
    case Tag.NEGATIVE:
      return readNumber(from, mask ^ 0xff, true);
    case Tag.DATE:
      return readDate(from, mask);
    case Tag.NULL:
      return null;
    default:
      return (tag ^ mask) === Tag.TRUE;
  }
}

function readString(from: Span, mask: number): string {
  const { bytes, at: start } = from;
  let plain = mask === 0;
  let end = plain ? from.plainEnd(start, bytes.length) : start;
  for (let byte = bytes[end]!; byte !== mask; byte = bytes[++end]!) {
    if (byte === Tag.ESCAPE || byte >= 0x80) plain = false;
  }
  from.at = end + 1;
  if (plain) return from.ascii(start, end);
  const text = Buffer.allocUnsafe(end - start);
  let size = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at]! ^ mask;
    text[size++] = byte === Tag.ESCAPE ? (bytes[++at]! ^ mask) - 1 : byte;
  }
  return text.toString("utf8", 0, size);
}

const float = new DataView(new ArrayBuffer(8));

/** Leaves the magnitude in `float`, and returns whether the value lies beyond it. */
function readMagnitude(from: Span, mask: number): boolean {
  let more = 1;
  let high = 0;
  let low = 0;
  for (let i = 0; i < MAGNITUDE_BYTES; i++) {
    const byte = more === 0 ? 0 : from.bytes[from.at++]! ^ mask;
    more = byte & 1;
    high = (high << 7) | (low >>> 25);
    low = (low << 7) | (byte >> 1);
  }
  float.setInt32(0, high);
  float.setInt32(4, low);
  return more !== 0;
}

function readNumber(from: Span, mask: number, isNegative: boolean): Numeric {
  if (readMagnitude(from, mask)) return readBeyond(from, mask, isNegative);
  const value = isNegative ? -float.getFloat64(0) : float.getFloat64(0);
  // A whole number goes on as an integer, which V8 need not allocate.
  return (value | 0) === value ? value | 0 : value;
}

function readBeyond(from: Span, mask: number, isNegative: boolean): bigint | Decimal {
  const length = readCount(from, mask);
  const end = from.bytes.indexOf(Tag.END ^ mask, from.at);
  const digits = Buffer.from(from.bytes.subarray(from.at, end).map((byte) => byte ^ mask)).toString();
  from.at = end + 1;
  const whole = BigInt(Math.trunc(float.getFloat64(0))) + BigInt(`0x${digits.slice(0, length)}`);
  if (digits.length === length) return isNegative ? -whole : whole;
  return new Decimal(`${isNegative ? "-" : ""}${whole}.${digits.slice(length)}`);
}

function readDate(from: Span, mask: number): Date {
  const isNegative = (from.bytes[from.at++]! ^ mask) === Tag.NEGATIVE;
  const inner = isNegative ? mask ^ 0xff : mask;
  const nanos = readMagnitude(from, inner) ? readCount(from, inner) : 0;
  const millis = float.getFloat64(0);
  if (!isNegative) return storedDate(millis, "zoned", nanos);
  return nanos === 0 ? new Date(-millis) : storedDate(-millis - 1, "zoned", NANOS_PER_MILLI - nanos);
}

function readCount(from: Span, mask: number): number {
  from.at += 4;
  return from.view.getInt32(from.at - 4) ^ (mask === 0 ? 0 : -1);
}

/** A key for a message or a report: on one line, and short. */
export function describeKey(key: unknown): string {
  const text =
    typeof key === "string"
      ? JSON.stringify(key.slice(0, 101))
      : inspect(key, { breakLength: Number.POSITIVE_INFINITY, compact: true, maxStringLength: 100 });
  return text.length > 100 ? `${text.slice(0, 99).toWellFormed()}…` : text;
}
