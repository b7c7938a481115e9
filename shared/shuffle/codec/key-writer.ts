import type { Job } from "../../api/job.ts";
import type { Key, Scalar } from "../../api/key.ts";
import { compareKeys, narrowed, notAKey } from "../../api/key-order.ts";
import { NANOS_PER_MILLI, nanosOf } from "../../api/values/dates.ts";
import { Decimal, type Numeric } from "../../api/values/decimal.ts";
import { LIMITS } from "../../base/limits.ts";
import { MB } from "../../base/units.ts";
import type { Span } from "./bytes.ts";
import * as Tag from "./key-tags.ts";
import { type KeyTypes, withType } from "./key-types.ts";
import { NATIVE_WRITE_LENGTH } from "./value-writer.ts";

/**
 * Keys are encoded so that byte order is key order, and so that no key is the start of another. A descending element
 * has every bit inverted, which its tag's top bit shows, so decoding needs no job. See `shared/shuffle/format.md`.
 */
export class KeyWriter {
  /** Where the group key of the last key written ends. */
  groupEnd = 0;
  /** What the bytes of the last key written do not say of its types. */
  types: KeyTypes = 0;
  /** Whether a string is a key as it is, with nothing to invert and no group within it. */
  readonly plain: boolean;
  private readonly descending: boolean;
  private readonly descendingElements: readonly boolean[];
  private readonly groupBy: number;

  constructor({ order, groupBy }: Pick<Job, "order" | "groupBy">) {
    this.descending = order === "desc";
    this.descendingElements = typeof order === "object" ? order.map((each) => each === "desc") : [];
    this.groupBy = groupBy ?? 0;
    this.plain = (order ?? "asc") === "asc" && !groupBy;
  }

  write(out: Span, key: Key): void {
    const start = out.at;
    this.types = 0;
    if (Array.isArray(key)) {
      this.writeTuple(out, key);
    } else {
      this.writeScalar(out, key as Scalar, 0);
      if (this.groupBy > 0) throw this.tooShort();
      if (this.descendingElements.length > 0 && this.descendingElements[0]) invert(out, start);
      this.groupEnd = out.at;
    }
    if (this.descending) invert(out, start);
    if (out.at - start > LIMITS.keyBytes) throw tooLarge();
  }

  private writeTuple(out: Span, key: readonly Scalar[]): void {
    const { descendingElements, groupBy } = this;
    if (key.length < groupBy) throw this.tooShort();
    out.put(Tag.TUPLE);
    for (let i = 0; i < key.length; i++) {
      const start = out.at;
      this.writeScalar(out, key[i] as Scalar, i);
      if (i < descendingElements.length && descendingElements[i]) invert(out, start);
      if (i < groupBy) this.groupEnd = out.at;
    }
    out.put(Tag.END);
    if (groupBy === 0) this.groupEnd = out.at;
  }

  private writeScalar(out: Span, key: Scalar, place: number): void {
    if (typeof key === "string") writeString(out, key);
    else if (typeof key === "number" && !Number.isNaN(key)) writeNumber(out, key, 0);
    else this.writeRareScalar(out, key, place);
  }

  private writeRareScalar(out: Span, key: Scalar, place: number): void {
    if (key === null) out.put(Tag.NULL);
    else if (typeof key === "boolean") out.put(key ? Tag.TRUE : Tag.FALSE);
    else {
      if (typeof key === "bigint" || key instanceof Decimal) writeExact(out, narrowed(key));
      else if (key instanceof Date && !Number.isNaN(key.getTime())) writeDate(out, key);
      else throw notAKey(key, "a key");
      this.types = withType(this.types, place, key);
    }
  }

  private tooShort(): Error {
    return new Error(`with groupBy: ${this.groupBy}, every key must be a tuple of at least that many elements.`);
  }
}

/** The longest string that callers of `writeShortAscii` must keep room for. */
export const SHORT_KEY_LENGTH = 64;

/** Writes a plain key where there is room for it. Returns its end, or 0 if a character takes more than one byte. */
export function writeShortAscii(bytes: Buffer, start: number, text: string): number {
  const { length } = text;
  bytes[start] = Tag.STRING;
  for (let i = 0; i < length; i++) {
    const code = text.charCodeAt(i);
    if (code <= Tag.ESCAPE || code >= 0x80) return 0;
    bytes[start + 1 + i] = code;
  }
  bytes[start + 1 + length] = Tag.END;
  return start + length + 2;
}

function tooLarge(): Error {
  return new Error(`a key is larger than ${LIMITS.keyBytes / MB} MB. Move the bulk into the value, or key on a hash.`);
}

function writeString(out: Span, text: string): void {
  const { length } = text;
  if (length > LIMITS.keyBytes) throw tooLarge();
  out.reserve(3 * length + 2);
  const { bytes } = out;
  let { at } = out;
  bytes[at++] = Tag.STRING;
  const copied = length >= NATIVE_WRITE_LENGTH ? out.plainEnd(at, at + bytes.utf8Write(text, at)) - at : 0;
  at += copied;
  for (let i = copied; i < length; i++) {
    let code = text.charCodeAt(i);
    if (code < 0x80) {
      if (code <= Tag.ESCAPE) {
        bytes[at++] = Tag.ESCAPE;
        code++;
      }
      bytes[at++] = code;
    } else {
      code = text.codePointAt(i)!;
      if (code > 0xffff) i++;
      at = writeCodePoint(bytes, at, code);
    }
  }
  bytes[at++] = Tag.END;
  out.at = at;
}

function writeCodePoint(bytes: Buffer, start: number, code: number): number {
  if (code >= 0xd800 && code <= 0xdfff) {
    throw new Error("a key holds half of a surrogate pair. Cut strings between characters, or use toWellFormed().");
  }
  const following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  let at = start;
  bytes[at++] = (0xff80 >> following) | (code >> (6 * following));
  for (let shift = 6 * (following - 1); shift >= 0; shift -= 6) bytes[at++] = 0x80 | ((code >> shift) & 0x3f);
  return at;
}

const float = new DataView(new ArrayBuffer(8));

/** How many bytes a float's magnitude takes at most. */
export const MAGNITUDE_BYTES = 9;

/**
 * The 63 bits of the magnitude, seven to a byte, less trailing zeros. A byte's low bit says that more follow. If
 * `continued` is 1, all bytes are written and each says so.
 */
function writeNumber(out: Span, value: number, continued: 0 | 1): void {
  out.reserve(10);
  const { bytes } = out;
  let { at } = out;
  const mask = value < 0 ? 0xff : 0;
  bytes[at++] = value < 0 ? Tag.NEGATIVE : Tag.POSITIVE;
  float.setFloat64(0, value);
  let low = float.getInt32(4);
  let high = (float.getInt32(0) << 1) | (low >>> 31);
  low <<= 1;
  for (let more = 1, left = MAGNITUDE_BYTES; more !== 0 && left > 0; left--) {
    const bits = (high >>> 25) << 1;
    high = (high << 7) | (low >>> 25);
    low <<= 7;
    more = (high | low) === 0 ? continued : 1;
    bytes[at++] = (bits | more) ^ mask;
  }
  out.at = at;
}

/**
 * A value that lies between two floats is the one nearer to zero, and then the rest: the whole remainder as a count of
 * hexadecimal digits and those digits, the digits after the point, and an end.
 */
function writeExact(out: Span, value: Numeric): void {
  if (typeof value === "number") {
    writeNumber(out, value, 0);
    return;
  }
  const isNegative = (typeof value === "bigint" ? value : value.units) < 0n;
  const magnitude = typeof value === "bigint" ? (isNegative ? -value : value) : value.abs();
  const whole = typeof magnitude === "bigint" ? magnitude : magnitude.units / 10n ** BigInt(magnitude.scale);
  const fraction = typeof magnitude === "bigint" ? "" : `${magnitude}`.slice(-magnitude.scale);
  const floor = floatBelow(magnitude);
  const remainder = (whole - BigInt(Math.trunc(floor))).toString(16);
  const start = out.at;
  writeNumber(out, floor, 1);
  out.reserve(4 + remainder.length + fraction.length);
  out.view.setUint32(out.at, remainder.length);
  out.at += 4 + out.bytes.write(remainder + fraction, out.at + 4, "latin1");
  out.put(Tag.END);
  if (isNegative) negate(out, start);
}

/** For a positive value that equals no float. */
function floatBelow(value: bigint | Decimal): number {
  const nearest = Number(value);
  if (compareKeys(nearest, value) < 0) return nearest;
  float.setFloat64(0, nearest);
  float.setBigUint64(0, float.getBigUint64(0) - 1n);
  return float.getFloat64(0);
}

/** A time between two milliseconds is the one nearer to 1970, and then the nanoseconds from there. */
function writeDate(out: Span, date: Date): void {
  const [millis, nanos] = [date.getTime(), nanosOf(date)];
  out.put(Tag.DATE);
  if (nanos === 0) {
    writeNumber(out, millis, 0);
    return;
  }
  const start = out.at;
  writeNumber(out, millis < 0 ? -millis - 1 : millis, 1);
  out.reserve(4);
  out.view.setUint32(out.at, millis < 0 ? NANOS_PER_MILLI - nanos : nanos);
  out.at += 4;
  if (millis < 0) negate(out, start);
}

function negate(out: Span, start: number): void {
  invert(out, start);
  out.bytes[start] = Tag.NEGATIVE;
}

function invert({ bytes, at }: Span, start: number): void {
  for (let i = start; i < at; i++) bytes[i]! ^= 0xff;
}
