import { types } from "node:util";
import type { SchemaElement } from "hyparquet/src/types.js";
import { geojsonToWkb } from "hyparquet-writer/src/wkb.js";
import {
  type ColumnType,
  type GeometryOptions,
  type IntegerType,
  type TimeType,
  timestamp,
} from "../../../api/column-types.ts";
import { DAY_MILLIS } from "../../../api/values/dates.ts";
import { Decimal } from "../../../api/values/decimal.ts";
import { messageOf } from "../../../base/errors.ts";
import type { Span } from "../../../shuffle/codec/bytes.ts";
import { parseDate } from "../../columns/dates.ts";
import { type DecimalType, decimalFitter } from "../../columns/decimals.ts";
import { checkedFloat32, checkedInteger, checkedUuid } from "../../columns/declared-cells.ts";
import { countOfClock, countOfDate } from "../../columns/times.ts";
import { jsonText } from "../../json/json-text.ts";
import * as Stored from "./storage.ts";

/** How Parquet stores one type that is not nested. */
export interface Scalar extends Stored.Storage {
  readonly element: Omit<SchemaElement, "name">;
  /** Appends a value in the plain encoding, given room for `MAX_WIDTH` bytes. What it throws completes `… in column n …`. */
  put(to: Span, value: unknown): void;
}

export const MAX_WIDTH = 16;
/** Up to here, a loop is faster than a call into Node. */
const SHORT_STRING = 32;
const UNIT_NAMES = { ms: "MILLIS", us: "MICROS", ns: "NANOS" } as const;

const STRING: Scalar = {
  ...Stored.BYTE_ARRAY,
  element: { type: "BYTE_ARRAY", converted_type: "UTF8", logical_type: { type: "STRING" } },
  put(to, given) {
    const value = typeof given === "string" ? given : given instanceof Decimal ? `${given}` : undefined;
    if (value === undefined) throw mismatch("a string");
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
    if (size > length && !value.isWellFormed()) halfAPair();
    to.view.setInt32(to.at, size, true);
    to.at = start + size;
  },
};

const BYTES: Scalar = {
  ...Stored.BYTE_ARRAY,
  element: { type: "BYTE_ARRAY" },
  put(to, value) {
    if (!types.isUint8Array(value)) throw mismatch("a Uint8Array or a Buffer");
    putInt32(to, value.length);
    to.reserve(value.length);
    to.bytes.set(value, to.at);
    to.at += value.length;
  },
};

const JSON_TEXT: Scalar = {
  ...STRING,
  element: { type: "BYTE_ARRAY", converted_type: "JSON", logical_type: { type: "JSON" } },
  put: (to, value) =>
    STRING.put(
      to,
      encoded("JSON", () => jsonText(value)),
    ),
};

const UUID: Scalar = {
  ...Stored.SIXTEEN_BYTES,
  element: { type: "FIXED_LEN_BYTE_ARRAY", type_length: 16, logical_type: { type: "UUID" } },
  put(to, value) {
    to.at += to.bytes.write(checkedUuid(value).replaceAll("-", ""), to.at, "hex");
  },
};

// A NaN has many patterns of bits, and which one arithmetic gives depends on the processor. So floats write the usual one.

const DOUBLE: Scalar = {
  ...Stored.DOUBLE,
  element: { type: "DOUBLE" },
  put(to, value) {
    const number = typeof value === "number" ? value : numberOf(value);
    if (Number.isNaN(number)) to.view.setBigUint64(to.at, 0x7ff8n << 48n, true);
    else to.view.setFloat64(to.at, number, true);
    to.at += 8;
  },
};

const FLOAT: Scalar = {
  ...Stored.FLOAT,
  element: { type: "FLOAT" },
  put(to, value) {
    const number = checkedFloat32(typeof value === "number" ? value : numberOf(value));
    if (Number.isNaN(number)) to.view.setInt32(to.at, 0x7fc00000, true);
    else to.view.setFloat32(to.at, number, true);
    to.at += 4;
  },
};

const BIGINT: Scalar = {
  ...Stored.INT64,
  element: { type: "INT64" },
  put(to, value) {
    const whole = wholeOf(value);
    if (typeof whole === "bigint" && BigInt.asIntN(64, whole) !== whole) {
      throw new Error("does not fit 64 bits. Give the column the type decimal(38, 0).");
    }
    putInt64(to, whole);
  },
};

const BOOLEAN: Scalar = {
  ...Stored.BOOLEAN,
  element: { type: "BOOLEAN" },
  put(to, value) {
    if (typeof value !== "boolean") throw mismatch("true or false");
    to.bytes[to.at++] = value ? 1 : 0;
  },
};

const DATE: Scalar = {
  ...Stored.INT32,
  element: { type: "INT32", converted_type: "DATE", logical_type: { type: "DATE" } },
  put: (to, value) =>
    putInt32(to, Math.floor(dateOf(value, 'a valid Date or a day such as "2026-01-31"').getTime() / DAY_MILLIS)),
};

const OF_CONSTRUCTORS = new Map<unknown, Scalar>([
  [String, STRING],
  [Number, DOUBLE],
  [BigInt, BIGINT],
  [Boolean, BOOLEAN],
  [Date, timeScalar({ ...timestamp(), implied: true })],
]);

const OF_KINDS: Readonly<Record<string, Scalar>> = {
  float32: FLOAT,
  date: DATE,
  bytes: BYTES,
  uuid: UUID,
  json: JSON_TEXT,
};

/** Takes a type that an output may have, and that Parquet stores in one leaf. */
export function scalarOf(type: ColumnType): Scalar {
  if (typeof type === "function") return OF_CONSTRUCTORS.get(type)!;
  if (type.kind === "integer") return integerScalar(type);
  if (type.kind === "decimal") return decimalScalar(type);
  if (type.kind === "time" || type.kind === "timestamp") return timeScalar(type);
  return type.kind === "geometry" ? geometryScalar(type) : OF_KINDS[type.kind]!;
}

function integerScalar(type: IntegerType): Scalar {
  const { bits, signed } = type;
  // The library writes the newer annotation's width as the wrong kind of integer, which DuckDB refuses.
  const annotation = { converted_type: `${signed ? "" : "U"}INT_${bits}` } as const;
  if (bits === 64) {
    const put = (to: Span, value: unknown): void => putInt64(to, checkedInteger(wholeOf(value), type));
    return { ...Stored.UINT64, element: { type: "INT64", ...annotation }, put };
  }
  return {
    ...(signed ? Stored.INT32 : Stored.UINT32),
    element: { type: "INT32", ...(signed && bits === 32 ? {} : annotation) },
    put: (to, value) => putInt32(to, checkedInteger(typeof value === "number" ? value : numberOf(value), type)),
  };
}

function timeScalar(type: TimeType): Scalar {
  const { kind, unit, zone } = type;
  const name = kind === "time" ? "TIME" : "TIMESTAMP";
  const isNarrow = kind === "time" && unit === "ms";
  const put = isNarrow ? putInt32 : putInt64;
  return {
    ...(isNarrow ? Stored.INT32 : Stored.INT64),
    element: {
      type: isNarrow ? "INT32" : "INT64",
      // The older annotation cannot say that there is no zone, but the format asks for it all the same.
      converted_type: unit === "ns" ? undefined : `${name}_${UNIT_NAMES[unit]}`,
      logical_type: { type: name, isAdjustedToUTC: zone, unit: UNIT_NAMES[unit] },
    },
    put:
      kind === "time"
        ? (to, value): void => put(to, countOfClock(value, unit))
        : (to, value): void => putInt64(to, countOfDate(dateOf(value, "a valid Date, or a time in ISO 8601"), type)),
  };
}

/** In the narrowest of the forms that Spark writes. */
function decimalScalar(type: DecimalType): Scalar {
  const { precision, scale } = type;
  const storage = precision <= 9 ? Stored.DECIMAL32 : precision <= 18 ? Stored.INT64 : Stored.INT128;
  const { width } = storage;
  const physical =
    width === 16
      ? ({ type: "FIXED_LEN_BYTE_ARRAY", type_length: 16 } as const)
      : ({ type: width === 4 ? "INT32" : "INT64" } as const);
  const fit = decimalFitter(type);
  const factor = Number(`1e${scale}`);
  const surelyFits = Math.min(1e13, Number(`1e${precision}`) - 1);
  const unitsOf = (value: unknown): number | bigint => {
    if (typeof value === "number") {
      // Away from a tie, the product's rounding error cannot change the result.
      const units = Math.round(value * factor);
      if (Math.abs(units) <= surelyFits && Math.abs(value * factor - units) < 0.49) return units;
    } else if (typeof value !== "string" && typeof value !== "bigint" && !(value instanceof Decimal)) {
      throw mismatch('a Decimal, a number, a bigint or a string such as "12.50"');
    }
    return fit(value).units;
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
      const units = unitsOf(value);
      if (width === 4) return putInt32(to, Number(units));
      if (width === 8) return putInt64(to, units);
      to.view.setBigInt64(to.at, BigInt(units) >> 64n);
      to.view.setBigUint64(to.at + 8, BigInt(units));
      to.at += 16;
    },
  };
}

function geometryScalar({ crs, spherical }: GeometryOptions): Scalar {
  return {
    ...BYTES,
    order: undefined,
    element: { type: "BYTE_ARRAY", logical_type: { type: spherical ? "GEOGRAPHY" : "GEOMETRY", crs } },
    put: (to, value) =>
      BYTES.put(
        to,
        encoded("a geometry", () => geojsonToWkb(value as never)),
      ),
  };
}

export function encoded<Result>(as: string, encode: () => Result): Result {
  try {
    return encode();
  } catch (error) {
    throw new Error(`cannot be written as ${as}: ${messageOf(error)}`);
  }
}

function halfAPair(): never {
  throw new Error("holds half of a surrogate pair. Cut strings between characters, or use toWellFormed().");
}

function putInt32(to: Span, value: number): void {
  to.view.setInt32(to.at, value, true);
  to.at += 4;
}

function putInt64(to: Span, value: number | bigint): void {
  if (typeof value === "bigint") to.view.setBigInt64(to.at, value, true);
  else {
    to.view.setInt32(to.at, value | 0, true);
    to.view.setInt32(to.at + 4, Math.floor(value / 2 ** 32), true);
  }
  to.at += 8;
}

/** A column of floats asks for the nearest number to a fraction, but a whole number may be an id. */
function numberOf(value: unknown): number {
  if (value instanceof Decimal && value.scale > 0) return value.toNumber();
  if (typeof value !== "bigint" && !(value instanceof Decimal)) throw mismatch("a number");
  if (Number.isSafeInteger(Number(value))) return Number(value);
  throw new Error("has more digits than a Number holds. Give the column the type BigInt.");
}

function wholeOf(value: unknown): number | bigint {
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return value as number | bigint;
  if (value instanceof Decimal && value.eq(value.round())) return value.round().units;
  throw mismatch("a bigint, or a whole number that a Number holds exactly");
}

function dateOf(value: unknown, expected: string): Date {
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value;
  try {
    if (typeof value === "string" && /^\d{4}-\d\d-\d\d/.test(value)) return parseDate(value, {});
  } catch {
    // Its advice is for an input.
  }
  throw mismatch(expected);
}

export function mismatch(expected: string): Error {
  return new Error(`is not ${expected}. Convert it in the job, or change the column's type.`);
}
