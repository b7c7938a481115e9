import { inspect } from "node:util";
import type { Key, Scalar } from "../../api/key.ts";
import type { Span } from "./bytes.ts";
import * as Tag from "./key-tags.ts";
import { MAGNITUDE_BYTES } from "./key-writer.ts";

/** 0xff for the tag of a descending element, else 0: XOR with it gives the ascending bytes. */
export function maskOf(tag: number): number {
  return tag < 0x80 ? 0 : 0xff;
}

/** Reads the key at `from.at` and moves past it. Of a tuple it reads at most `elements`. See also `withBigints`. */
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

function readScalar(from: Span): Scalar {
  const tag = from.bytes[from.at++]!;
  const mask = maskOf(tag);
  switch (tag ^ mask) {
    case Tag.STRING:
      return readString(from, mask);
    case Tag.POSITIVE:
      return readMagnitude(from, mask);
    case Tag.NEGATIVE:
      return -readMagnitude(from, mask ^ 0xff);
    case Tag.DATE:
      return new Date(readScalar(from) as number);
    case Tag.NULL:
      return null;
    default:
      return (tag ^ mask) === Tag.TRUE;
  }
}

function readString(from: Span, mask: number): string {
  const { bytes, at: start } = from;
  let end = start;
  let plain = mask === 0;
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

function readMagnitude(from: Span, mask: number): number | bigint {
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
  const value = float.getFloat64(0);
  if (more !== 0) return BigInt(value) + readRemainder(from, mask);
  // A whole number goes on as an integer, which V8 need not allocate.
  return (value | 0) === value ? value | 0 : value;
}

function readRemainder(from: Span, mask: number): bigint {
  const length = from.view.getInt32(from.at) ^ (mask === 0 ? 0 : -1);
  const start = from.at + 4;
  from.at = start + length;
  return BigInt(`0x${Buffer.from(from.bytes.subarray(start, from.at).map((byte) => byte ^ mask))}`);
}

/** A key for a message or a report: on one line, and short. */
export function describeKey(key: unknown): string {
  const text =
    typeof key === "string"
      ? JSON.stringify(key.slice(0, 101))
      : inspect(key, { breakLength: Number.POSITIVE_INFINITY, compact: true, maxStringLength: 100 });
  return text.length > 100 ? `${text.slice(0, 99).toWellFormed()}…` : text;
}
