import { DATE_KINDS, storedDate } from "../../api/values/dates.ts";
import { Decimal } from "../../api/values/decimal.ts";
import { bigintOf } from "../../base/int64.ts";
import type { Span } from "./bytes.ts";
import * as Tag from "./value-tags.ts";

/** Reads the value at `from.at` and moves past it. The value shares no memory with the bytes. */
export function readValue(from: Span): unknown {
  const { bytes } = from;
  const tag = bytes[from.at++]!;
  const { at } = from;
  if (tag >= Tag.SHORT_ASCII) {
    from.at = at + tag - Tag.SHORT_ASCII;
    return from.ascii(at, from.at);
  }
  if (tag >= Tag.SMALL_INTEGER) return tag - Tag.SMALL_INTEGER;
  if (tag === Tag.INT32) {
    from.at = at + 4;
    return from.view.getInt32(at, true);
  }
  if (tag === Tag.FLOAT) {
    from.at = at + 8;
    return from.view.getFloat64(at, true);
  }
  if (tag === Tag.BIGINT && bytes[at]! < Tag.SHORT_ASCII && bytes[at] !== Tag.UTF8) return bigintOf(readNumber(from));
  return readOther(from, tag);
}

/** The same for a value that is known to be a number. */
export function readNumber(from: Span): number {
  const { at } = from;
  const tag = from.bytes[at]!;
  from.at = at + (tag >= Tag.SMALL_INTEGER ? 1 : tag === Tag.INT32 ? 5 : 9);
  if (tag >= Tag.SMALL_INTEGER) return tag - Tag.SMALL_INTEGER;
  return tag === Tag.INT32 ? from.view.getInt32(at + 1, true) : from.view.getFloat64(at + 1, true);
}

function readOther(from: Span, tag: number): unknown {
  switch (tag) {
    case Tag.ARRAY:
      return readElements(from);
    case Tag.OBJECT:
      return readFields(from, {});
    case Tag.UNDEFINED:
      return undefined;
    case Tag.NULL:
      return null;
    case Tag.FALSE:
      return false;
    case Tag.TRUE:
      return true;
    case Tag.UTF8:
      return from.bytes.utf8Slice(skipSized(from), from.at);
    case Tag.UTF16:
      return from.bytes.toString("utf16le", skipSized(from), from.at);
    case Tag.BUFFER:
      return Buffer.from(from.bytes.subarray(skipSized(from), from.at));
    case Tag.UINT8_ARRAY:
      return new Uint8Array(from.bytes.subarray(skipSized(from), from.at));
    case Tag.BIGINT:
      return BigInt(readValue(from) as string);
    case Tag.DATE:
      return new Date(readNumber(from));
    case Tag.STORED_DATE: {
      const millis = readNumber(from);
      const rest = readNumber(from);
      return storedDate(millis, DATE_KINDS[rest % DATE_KINDS.length]!, Math.floor(rest / DATE_KINDS.length));
    }
    case Tag.DECIMAL:
      return new Decimal(BigInt(readValue(from) as number | string), readValue(from) as number);
    case Tag.BARE_OBJECT:
      return readFields(from, Object.create(null));
    case Tag.SET:
      return new Set(readElements(from));
    case Tag.KEY_TYPES:
      readValue(from);
      return readValue(from);
    case Tag.MAP: {
      const map = new Map<unknown, unknown>();
      for (let left = readValue(from) as number; left > 0; left--) map.set(readValue(from), readValue(from));
      return map;
    }
    default:
      throw new Error(`${tag} is not the tag of a value.`);
  }
}

/** Moves past a size and that many bytes, and returns where they start. */
function skipSized(from: Span): number {
  const start = from.at + 4;
  from.at = start + from.view.getUint32(from.at, true);
  return start;
}

function readElements(from: Span): unknown[] {
  const elements = new Array<unknown>(readNumber(from));
  for (let i = 0; i < elements.length; i++) elements[i] = readValue(from);
  return elements;
}

function readFields(from: Span, object: Record<string, unknown>): object {
  for (let left = readValue(from) as number; left > 0; left--) {
    const name = readValue(from) as string;
    const value = readValue(from);
    if (name !== "__proto__") object[name] = value;
    else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
  }
  return object;
}
