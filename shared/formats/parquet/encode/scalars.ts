import { types } from "node:util";
import type { SchemaElement } from "hyparquet/src/types.js";
import type { ColumnType } from "../../../api/column-types.ts";
import { compareBytes, type Span } from "../../../shuffle/codec/bytes.ts";
import { type DecimalType, unscaledOfText } from "../../columns/decimals.ts";
import { checkedInt32, DAY_MILLIS } from "../../columns/declared-cells.ts";

export type Statistic = number | bigint | boolean | Uint8Array;

/** How Parquet stores one type that is not nested. */
export interface Scalar {
  readonly element: Omit<SchemaElement, "name">;
  /** The bytes of each value, or 0 if a length comes before each. */
  readonly width: number;
  /** Appends a value in the plain encoding, given room for `MAX_WIDTH` bytes. What it throws completes `… in column n …`. */
  put(to: Span, value: unknown): void;
  /** Whether the value at one position is less than that at another. */
  isLess(values: Span, a: number, b: number): boolean;
  valueAt(values: Span, at: number): Statistic;
}

export const MAX_WIDTH = 16;
/** Up to here, a loop is faster than a call into Node. */
const SHORT_STRING = 32;

type Storage = Pick<Scalar, "width" | "isLess" | "valueAt">;

const INT32: Storage = {
  width: 4,
  isLess: ({ view }, a, b) => view.getInt32(a, true) < view.getInt32(b, true),
  valueAt: ({ view }, at) => view.getInt32(at, true),
};

const INT64: Storage = {
  width: 8,
  isLess: ({ view }, a, b) =>
    (view.getInt32(a + 4, true) - view.getInt32(b + 4, true) || view.getUint32(a, true) - view.getUint32(b, true)) < 0,
  valueAt: ({ view }, at) => view.getBigInt64(at, true),
};

/** Big-endian, unlike the others. */
const INT128: Storage = {
  width: 16,
  isLess: (values, a, b) =>
    (values.view.getInt8(a) - values.view.getInt8(b) || compareBytes(values, a, a + 16, values, b, b + 16)) < 0,
  valueAt: ({ view }, at) => (view.getBigInt64(at) << 64n) | view.getBigUint64(at + 8),
};

const BYTE_ARRAY: Storage = {
  width: 0,
  isLess: (values, a, b) => compareBytes(values, a + 4, endOf(values, a), values, b + 4, endOf(values, b)) < 0,
  valueAt: (values, at) => values.bytes.subarray(at + 4, endOf(values, at)),
};

function endOf({ view }: Span, at: number): number {
  return at + 4 + view.getInt32(at, true);
}

const STRING: Scalar = {
  ...BYTE_ARRAY,
  element: { type: "BYTE_ARRAY", converted_type: "UTF8", logical_type: { type: "STRING" } },
  put(to, value) {
    if (typeof value !== "string") throw mismatch("a string");
    const { length } = value;
    to.reserve(4 + 3 * length);
    const { bytes } = to;
    const start = to.at + 4;
    let size = 0;
    if (length <= SHORT_STRING) {
      for (; size < length; size++) {
        const code = value.charCodeAt(size);
        if (code >= 0x80) break;
        bytes[start + size] = code;
      }
    }
    if (size < length) size = bytes.utf8Write(value, start);
    to.view.setInt32(to.at, size, true);
    to.at = start + size;
  },
};

const BYTES: Scalar = {
  ...BYTE_ARRAY,
  element: { type: "BYTE_ARRAY" },
  put(to, value) {
    if (!types.isUint8Array(value)) throw mismatch("a Uint8Array or a Buffer");
    putInt32(to, value.length);
    to.reserve(value.length);
    to.bytes.set(value, to.at);
    to.at += value.length;
  },
};

const DOUBLE: Scalar = {
  width: 8,
  element: { type: "DOUBLE" },
  isLess: ({ view }, a, b) => view.getFloat64(a, true) < view.getFloat64(b, true),
  valueAt: ({ view }, at) => view.getFloat64(at, true),
  put(to, value) {
    const number = typeof value === "number" ? value : exactNumber(value);
    // A NaN has many patterns of bits, and which one arithmetic gives depends on the processor.
    if (Number.isNaN(number)) to.view.setBigUint64(to.at, 0x7ff8n << 48n, true);
    else to.view.setFloat64(to.at, number, true);
    to.at += 8;
  },
};

const BIGINT: Scalar = {
  ...INT64,
  element: { type: "INT64" },
  put(to, value) {
    if (Number.isSafeInteger(value)) return putInt64(to, value as number);
    if (typeof value !== "bigint") throw mismatch("a bigint, or a whole number that a Number holds exactly");
    if (BigInt.asIntN(64, value) !== value)
      throw new Error("does not fit 64 bits. Give the column the type decimal(38, 0).");
    to.view.setBigInt64(to.at, value, true);
    to.at += 8;
  },
};

/** A byte for each value. A page packs them into bits. */
const BOOLEAN: Scalar = {
  width: 1,
  element: { type: "BOOLEAN" },
  isLess: ({ bytes }, a, b) => bytes[a]! < bytes[b]!,
  valueAt: ({ bytes }, at) => bytes[at] === 1,
  put(to, value) {
    if (typeof value !== "boolean") throw mismatch("true or false");
    to.bytes[to.at++] = value ? 1 : 0;
  },
};

const TIMESTAMP: Scalar = {
  ...INT64,
  element: {
    type: "INT64",
    converted_type: "TIMESTAMP_MILLIS",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MILLIS" },
  },
  put: (to, value) => putInt64(to, timeOf(value, "a valid Date")),
};

const DATE: Scalar = {
  ...INT32,
  element: { type: "INT32", converted_type: "DATE", logical_type: { type: "DATE" } },
  put: (to, value) =>
    putInt32(to, Math.floor(timeOf(dateOfDay(value), 'a valid Date or a day such as "2026-01-31"') / DAY_MILLIS)),
};

const SMALL_INTEGER: Scalar = {
  ...INT32,
  element: { type: "INT32" },
  put: (to, value) => putInt32(to, checkedInt32(typeof value === "number" ? value : exactNumber(value))),
};

const OF_CONSTRUCTORS = new Map<unknown, Scalar>([
  [String, STRING],
  [Number, DOUBLE],
  [BigInt, BIGINT],
  [Boolean, BOOLEAN],
  [Date, TIMESTAMP],
]);

/** Takes a type that an output may have, and that is no list or struct. */
export function scalarOf(type: ColumnType): Scalar {
  if (typeof type === "function") return OF_CONSTRUCTORS.get(type)!;
  if (type.kind === "decimal") return decimalOf(type);
  return type.kind === "int32" ? SMALL_INTEGER : type.kind === "date" ? DATE : BYTES;
}

/** In the narrowest of the forms that Spark writes. */
function decimalOf(type: DecimalType): Scalar {
  const { precision, scale } = type;
  const storage = precision <= 9 ? INT32 : precision <= 18 ? INT64 : INT128;
  const physical =
    storage === INT128
      ? ({ type: "FIXED_LEN_BYTE_ARRAY", type_length: 16 } as const)
      : ({ type: storage === INT32 ? "INT32" : "INT64" } as const);
  const factor = Number(`1e${scale}`);
  const surelyFits = Math.min(1e13, Number(`1e${precision}`) - 1);
  const unscaledOf = (value: unknown): number | bigint => {
    if (typeof value === "number") {
      // Away from a tie, the product's rounding error cannot change the result.
      const units = Math.round(value * factor);
      if (Math.abs(units) <= surelyFits && Math.abs(value * factor - units) < 0.49) return units;
    } else if (typeof value !== "string" && typeof value !== "bigint") {
      throw mismatch('a number, a bigint or a string such as "12.50"');
    }
    return unscaledOfText(`${value}`, type);
  };
  return {
    ...storage,
    element: {
      ...physical,
      converted_type: "DECIMAL",
      precision,
      scale,
      logical_type: { type: "DECIMAL", precision, scale },
    },
    put(to, value) {
      const units = unscaledOf(value);
      if (storage === INT32) return putInt32(to, Number(units));
      if (storage === INT64) return BIGINT.put(to, units);
      to.view.setBigInt64(to.at, BigInt(units) >> 64n);
      to.view.setBigUint64(to.at + 8, BigInt(units));
      to.at += 16;
    },
  };
}

function putInt32(to: Span, value: number): void {
  to.view.setInt32(to.at, value, true);
  to.at += 4;
}

function putInt64(to: Span, value: number): void {
  to.view.setInt32(to.at, value | 0, true);
  to.view.setInt32(to.at + 4, Math.floor(value / 2 ** 32), true);
  to.at += 8;
}

function exactNumber(value: unknown): number {
  if (typeof value !== "bigint") throw mismatch("a number");
  if (Number.isSafeInteger(Number(value))) return Number(value);
  throw new Error("has more digits than a Number holds. Give the column the type BigInt.");
}

function timeOf(value: unknown, expected: string): number {
  const time = value instanceof Date ? value.getTime() : Number.NaN;
  if (Number.isNaN(time)) throw mismatch(expected);
  return time;
}

/** Anything but a real day in ISO 8601 is given back as it is. */
function dateOfDay(value: unknown): unknown {
  if (typeof value !== "string" || !/^\d{4}-\d\d-\d\d$/.test(value)) return value;
  const day = new Date(value);
  return day.getUTCDate() === Number(value.slice(8)) ? day : value;
}

export function mismatch(expected: string): Error {
  return new Error(`is not ${expected}. Convert it in the job, or change the column's type.`);
}
