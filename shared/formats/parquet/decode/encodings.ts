import { isAscii } from "node:buffer";
import { alpDecode } from "hyparquet/src/alp.js";
import { deltaBinaryUnpack, deltaByteArray } from "hyparquet/src/delta.js";
import { byteStreamSplit } from "hyparquet/src/encoding.js";
import { readPlain } from "hyparquet/src/plain.js";
import type { DataReader, DecodedArray, Encoding } from "hyparquet/src/types.js";
import { KB } from "../../../base/units.ts";
import { takeBytes } from "./file.ts";
import { RunDecoder } from "./runs.ts";
import type { Leaf } from "./schema.ts";
import { Arena } from "./typed-arrays.ts";

/** Gives a page's next stored values, without its nulls. Text is decoded. */
export type NextValues = (count: number, arena?: Arena) => ArrayLike<unknown>;

export interface PageValues {
  /** If it is set, `nextValues` gives an `Int32Array` of indexes into it. */
  readonly dictionary: ArrayLike<unknown> | undefined;
  readonly nextValues: NextValues;
}

export function pageValues(page: EncodedValues, leaf: Leaf, stored: ArrayLike<unknown> = []): PageValues {
  const { reader, encoding, count } = page;
  if (count === 0) return { dictionary: undefined, nextValues: () => [] };
  if (encoding === "RLE") {
    const dictionary = [false, true];
    return { dictionary, nextValues: indexesInto(dictionary, new RunDecoder(takeBytes(reader).subarray(4), 1)) };
  }
  if (!encoding.endsWith("DICTIONARY")) return { dictionary: undefined, nextValues: valueDecoder(page, leaf) };
  const width = reader.view.getUint8(reader.offset++);
  return { dictionary: stored, nextValues: indexesInto(stored, new RunDecoder(takeBytes(reader), width)) };
}

export interface EncodedValues {
  readonly reader: DataReader;
  readonly encoding: Encoding;
  readonly count: number;
}

/** A page can hold millions of values, so the encodings that writers use for such pages make objects only on demand. */
export function valueDecoder(page: EncodedValues, leaf: Leaf): NextValues {
  const { reader, encoding, count } = page;
  if (count === 0) return () => [];
  const { convertAll } = leaf;
  if (convertAll) {
    const next = valueDecoder(page, { ...leaf, convertAll: undefined });
    return (count, arena) => convertAll(next(count, arena), arena);
  }
  switch (encoding) {
    case "PLAIN":
      return plain(reader, leaf);
    case "DELTA_LENGTH_BYTE_ARRAY":
      return afterLengths(page, leaf);
    default:
      return inSlices(decodeWhole(page, leaf), leaf);
  }
}

function plain(reader: DataReader, { type, length, text }: Leaf): NextValues {
  if (type === "BOOLEAN") return plainBooleans(takeBytes(reader));
  if (type === "BYTE_ARRAY" && text) return plainText(takeBytes(reader));
  return (count) => {
    const values = readPlain(reader, type, count, length);
    if (reader.offset > reader.view.byteLength) throw new Error("a page ends before its values do");
    return text ? decodeText(values) : values;
  };
}

function plainBooleans(bytes: Buffer): NextValues {
  let bit = 0;
  return (count) => {
    const values = new Array<boolean>(count);
    for (let at = 0; at < count; at++, bit++) values[at] = (bytes.readUInt8(bit >>> 3) & (1 << (bit & 7))) !== 0;
    return values;
  };
}

/** Large enough to spread the cost of a call into Node, and small because a string that the job keeps holds its window. */
const WINDOW_BYTES = 2 * KB;

/** Where the bytes are ASCII, as the lengths of short strings are too, strings are cut from a window decoded at once. */
export function plainText(bytes: Buffer): NextValues {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let next = 0;
  return (count) => {
    const values = new Array<string>(count);
    let offset = next;
    let window = "";
    let windowAt = 0;
    let windowEnd = 0;
    for (let at = 0; at < count; at++) {
      const start = offset + 4;
      if (start <= bytes.length) offset = start + view.getUint32(offset, true);
      if (start > offset || offset > bytes.length) throw new Error("a page ends before its values do");
      if (offset > windowEnd) {
        windowAt = start;
        windowEnd = Math.max(offset, Math.min(start + WINDOW_BYTES, bytes.length));
        window = isAscii(bytes.subarray(start, windowEnd)) ? bytes.toString("latin1", start, windowEnd) : "";
      }
      values[at] = window
        ? window.slice(start - windowAt, offset - windowAt)
        : bytes.toString(undefined, start, offset);
    }
    next = offset;
    return values;
  };
}

function indexesInto(dictionary: ArrayLike<unknown>, runs: RunDecoder): NextValues {
  return (count, arena = new Arena()) => {
    const indexes = runs.fill(arena.take(Int32Array, count));
    if (count > 0 && runs.most >= dictionary.length) throw new Error("a page points outside its dictionary");
    return indexes;
  };
}

function afterLengths({ reader, count: total }: EncodedValues, { text }: Leaf): NextValues {
  const lengths = new Int32Array(total);
  deltaBinaryUnpack(reader, total, lengths);
  let next = 0;
  return (count) => {
    const values = new Array<unknown>(count);
    for (let at = 0; at < count; at++) {
      const bytes = takeBytes(reader, lengths[next++]);
      values[at] = text ? bytes.toString() : bytes;
    }
    return values;
  };
}

function decodeWhole({ reader, encoding, count }: EncodedValues, { type, length }: Leaf): DecodedArray {
  if (encoding === "BYTE_STREAM_SPLIT") return byteStreamSplit(reader, count, type, length);
  if (encoding === "ALP") return alpDecode(reader, count, type);
  if (encoding === "DELTA_BINARY_PACKED") {
    const values = type === "INT32" ? new Int32Array(count) : new BigInt64Array(count);
    deltaBinaryUnpack(reader, count, values);
    return values;
  }
  if (encoding !== "DELTA_BYTE_ARRAY") throw new Error(`the encoding ${encoding} is not supported`);
  const values = new Array<Uint8Array>(count);
  deltaByteArray(reader, count, values);
  if (reader.offset > reader.view.byteLength) throw new Error("a page ends before its values do");
  return values;
}

function inSlices(values: DecodedArray, { text }: Leaf): NextValues {
  let next = 0;
  return (count) => {
    const slice = values.slice(next, next + count);
    next += count;
    return text ? decodeText(slice) : slice;
  };
}

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

function decodeText(values: DecodedArray): string[] {
  return (values as Uint8Array[]).map((bytes) => utf8.decode(bytes));
}
