import { DATE_KINDS, StoredDate } from "../../api/values/dates.ts";
import { Decimal } from "../../api/values/decimal.ts";
import { safeNumberOf } from "../../base/int64.ts";
import { LIMITS } from "../../base/limits.ts";
import { MB } from "../../base/units.ts";
import { Span } from "./bytes.ts";
import { readValue } from "./value-reader.ts";
import * as Tag from "./value-tags.ts";

export function encodeValue(value: unknown): Buffer {
  scratch.at = 0;
  writeLimitedValue(scratch, value);
  return Buffer.from(scratch.take());
}

export function decodeValue(bytes: Uint8Array): unknown {
  return readValue(new Span(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)));
}

const scratch = Span.allocate(1024);

/** Checks and copies values by encoding them. */
export class ValueCopier {
  /** The encoded size of the last value that was copied. */
  bytes = 0;
  private readonly encoded = Span.allocate(256);

  /** The fields of the first plain object that was measured, and its size but for their values. */
  private names: readonly string[] = [];
  private frameBytes = 0;

  measure(value: unknown): number {
    if (typeof value === "number") return encodedNumberBytes(value);
    const isPlain = typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
    const known = isPlain ? this.measureLikeFirst(value as Record<string, unknown>) : 0;
    if (known > 0) return known;
    const bytes = this.encode(value);
    if (isPlain && this.frameBytes === 0) this.learn(value as Record<string, unknown>, bytes);
    return bytes;
  }

  copy(value: unknown): unknown {
    if (typeof value === "number") {
      this.bytes = encodedNumberBytes(value);
      return value;
    }
    this.bytes = this.encode(value);
    this.encoded.at = 0;
    return readValue(this.encoded);
  }

  private encode(value: unknown): number {
    this.encoded.at = 0;
    writeLimitedValue(this.encoded, value);
    return this.encoded.at;
  }

  /** Returns 0 unless the object has the known fields, and all hold numbers. */
  private measureLikeFirst(object: Record<string, unknown>): number {
    const { names } = this;
    let bytes = this.frameBytes;
    let count = 0;
    for (const name in object) {
      const field = object[name];
      if (name !== names[count++] || typeof field !== "number") return 0;
      bytes += encodedNumberBytes(field);
    }
    return count === names.length ? bytes : 0;
  }

  private learn(object: Record<string, unknown>, bytes: number): void {
    this.names = Object.keys(object);
    this.frameBytes = this.names.reduce((left, name) => left - this.encode(object[name]), bytes);
  }
}

/** For the job's values. An aggregator's state is exempt: it has limits of its own. */
export function writeLimitedValue(out: Span, value: unknown): void {
  const start = out.at;
  writeValue(out, value, 0);
  checkValueBytes(out.at - start);
}

export function checkValueBytes(size: number): void {
  if (size > LIMITS.valueBytes) {
    throw new Error(`a value is larger than ${LIMITS.valueBytes / MB} MB. Emit it as several smaller values.`);
  }
}

export function writeValue(out: Span, value: unknown, depth: number): void {
  if (typeof value === "string") writeString(out, value);
  else if (typeof value === "number") writeNumber(out, value);
  else if (value === null) out.put(Tag.NULL);
  else if (typeof value === "object") writeObject(out, value, depth + 1);
  else if (value === undefined) out.put(Tag.UNDEFINED);
  else if (typeof value === "boolean") out.put(value ? Tag.TRUE : Tag.FALSE);
  else if (typeof value === "bigint") writeBigint(out, value);
  else throw cannotCross(`a ${typeof value}`);
}

export function writeBigint(out: Span, value: bigint): void {
  out.put(Tag.BIGINT);
  const small = safeNumberOf(value);
  if (Number.isNaN(small)) writeString(out, value.toString());
  else writeNumber(out, small);
}

export function encodedNumberBytes(value: number): number {
  if ((value | 0) !== value || (value === 0 && 1 / value < 0)) return 9;
  return value >= 0 && value <= Tag.MAX_INLINE ? 1 : 5;
}

export function writeNumber(out: Span, value: number): void {
  out.reserve(9);
  const { at } = out;
  const size = encodedNumberBytes(value);
  out.bytes[at] = size === 1 ? Tag.SMALL_INTEGER + value : size === 5 ? Tag.INT32 : Tag.FLOAT;
  if (size === 5) out.view.setInt32(at + 1, value, true);
  else if (size === 9) out.view.setFloat64(at + 1, value, true);
  out.at = at + size;
}

/** From this length on, Node copies a string faster than a loop does. */
export const NATIVE_WRITE_LENGTH = 32;

export function writeString(out: Span, text: string): void {
  const { length } = text;
  out.reserve(3 * length + 5);
  const { bytes, at } = out;
  if (length <= Tag.MAX_INLINE) {
    let ascii: boolean;
    if (length >= NATIVE_WRITE_LENGTH) {
      ascii = bytes.utf8Write(text, at + 1) === length;
    } else {
      let all = 0;
      for (let i = 0; i < length; i++) {
        const code = text.charCodeAt(i);
        bytes[at + 1 + i] = code;
        all |= code;
      }
      ascii = all < 0x80;
    }
    if (ascii) {
      bytes[at] = Tag.SHORT_ASCII + length;
      out.at = at + 1 + length;
      return;
    }
  }
  writeAnyString(out, text);
}

function writeAnyString(out: Span, text: string): void {
  // UTF-8 has no form for half of a surrogate pair.
  const wellFormed = text.isWellFormed();
  const size = out.bytes.write(text, out.at + 5, 3 * text.length, wellFormed ? "utf8" : "utf16le");
  writeSize(out, wellFormed ? Tag.UTF8 : Tag.UTF16, size);
  out.at += size;
}

function writeSize(out: Span, tag: number, size: number): void {
  out.reserve(5);
  out.bytes[out.at] = tag;
  out.view.setUint32(out.at + 1, size, true);
  out.at += 5;
}

export function checkDepth(depth: number): void {
  if (depth > LIMITS.valueDepth) {
    throw new Error(`a value is nested more than ${LIMITS.valueDepth} deep, or contains itself. Flatten it.`);
  }
}

/** The caller writes the elements. */
export function beginArray(out: Span, length: number): void {
  out.put(Tag.ARRAY);
  writeNumber(out, length);
}

function writeObject(out: Span, value: object, depth: number): void {
  checkDepth(depth);
  if (Array.isArray(value) && value.constructor === Array) {
    beginArray(out, value.length);
    for (let i = 0; i < value.length; i++) {
      if (value[i] === undefined && !(i in value)) throw cannotCross("an array with holes");
      writeValue(out, value[i], depth);
    }
    return;
  }
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== null) {
    writeInstance(out, value, prototype, depth);
    return;
  }
  const names = Object.keys(value);
  out.put(prototype === null ? Tag.BARE_OBJECT : Tag.OBJECT);
  writeNumber(out, names.length);
  for (const name of names) {
    writeString(out, name);
    writeValue(out, (value as Record<string, unknown>)[name], depth);
  }
}

/** Goes by the exact prototype: an instance of a subclass would come back as its base class. */
function writeInstance(out: Span, value: object, prototype: unknown, depth: number): void {
  if (prototype === Date.prototype) {
    out.put(Tag.DATE);
    writeNumber(out, (value as Date).getTime());
  } else if (prototype === StoredDate.prototype) {
    const date = value as StoredDate;
    out.put(Tag.STORED_DATE);
    writeNumber(out, date.getTime());
    writeNumber(out, date.nanos * DATE_KINDS.length + DATE_KINDS.indexOf(date.kind));
  } else if (value instanceof Decimal) {
    const units = Number(value.units);
    out.put(Tag.DECIMAL);
    writeValue(out, Number.isSafeInteger(units) ? units : `${value.units}`, depth);
    writeNumber(out, value.scale);
  } else if (prototype === Set.prototype) {
    out.put(Tag.SET);
    writeNumber(out, (value as Set<unknown>).size);
    for (const element of value as Set<unknown>) writeValue(out, element, depth);
  } else if (prototype === Map.prototype) {
    out.put(Tag.MAP);
    writeNumber(out, (value as Map<unknown, unknown>).size);
    for (const [key, element] of value as Map<unknown, unknown>) {
      writeValue(out, key, depth);
      writeValue(out, element, depth);
    }
  } else if (prototype === Buffer.prototype || prototype === Uint8Array.prototype) {
    const bytes = value as Uint8Array;
    writeSize(out, prototype === Buffer.prototype ? Tag.BUFFER : Tag.UINT8_ARRAY, bytes.length);
    out.reserve(bytes.length);
    out.bytes.set(bytes, out.at);
    out.at += bytes.length;
  } else throw cannotCross(`an instance of ${value.constructor?.name || "a class"}`);
}

function cannotCross(what: string): Error {
  return new Error(
    `${what} cannot cross the shuffle unchanged. Build values from strings, numbers, bigints, decimals, booleans, null, ` +
      "undefined, dates, bytes, arrays, plain objects, Map and Set.",
  );
}
