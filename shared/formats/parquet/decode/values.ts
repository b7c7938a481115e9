import { DEFAULT_PARSERS, parseFloat16 } from "hyparquet/src/convert.js";
import type { SchemaElement, SchemaTree } from "hyparquet/src/types.js";
import type { TimeOptions, TimeUnit } from "../../../api/column-types.ts";
import { DAY_MILLIS, nanosOf, storedDate } from "../../../api/values/dates.ts";
import { Decimal, quotientOf } from "../../../api/values/decimal.ts";
import { messageOf } from "../../../base/errors.ts";
import { undeclaredDecimal } from "../../columns/decimals.ts";
import { shortest, shortestFloat32 } from "../../columns/numbers.ts";
import { BeyondDates, clockText, dateOfCount, dateOfDays } from "../../columns/times.ts";
import { parseExactly } from "../../json/parse-exactly.ts";
import { loadKernels } from "../kernels/load.ts";
import { INPUT_AT, MOST_VALUES } from "../kernels/memory-map.ts";
import type { Arena } from "./typed-arrays.ts";

/** Turns a stored value that is not null into what a job sees. What it throws completes `… in column price …`. */
export type Conversion = (stored: never) => unknown;

const JULIAN_DAY_OF_1970 = 2_440_588;
const UNITS: Readonly<Record<string, TimeUnit>> = { MILLIS: "ms", MICROS: "us", NANOS: "ns" };

/** Old writers give only a converted type, and new types have only a logical one. This names both alike. */
export function annotationOf({ type, logical_type: logical, converted_type: converted }: SchemaElement): string {
  if (logical?.type === "TIME" || logical?.type === "TIMESTAMP") return `${logical.type}_${logical.unit}`;
  if (logical?.type === "INTEGER") return `${logical.isSigned ? "INT" : "UINT"}_${logical.bitWidth}`;
  // An INTERVAL may carry the logical type NULL, for want of its own.
  const name = (logical?.type === "NULL" ? undefined : logical?.type) ?? converted ?? type ?? "STRUCT";
  return name === "UTF8" || name === "ENUM" ? "STRING" : name;
}

/** Undefined for any other type. Old writers had only timestamps in UTC, and Spark reads an INT96 to the microsecond. */
export function timestampOf(element: SchemaElement): Required<TimeOptions> | undefined {
  const [kind, unit = "MICROS"] = annotationOf(element).split("_");
  if (kind !== "TIMESTAMP" && kind !== "INT96") return undefined;
  const { logical_type: logical } = element;
  return { unit: UNITS[unit]!, zone: logical?.type !== "TIMESTAMP" || logical.isAdjustedToUTC };
}

/**
 * The one conversion for a type, at any depth. It is undefined where the stored value is already right. Each call of it
 * makes a new object, so rows that share a dictionary's entry do not share a value. With `exact`, a decimal is always a
 * Decimal, and a time that no Date holds is its text.
 */
export function conversionOf({ element, path }: SchemaTree, exact = false): Conversion | undefined {
  const date = (convert: Conversion): Conversion => (exact ? orItsText(convert) : convert);
  const annotation = annotationOf(element);
  switch (annotation) {
    case "STRING":
      return undefined;
    case "DECIMAL":
      return decimalConversion(element, exact);
    case "DATE":
      return date(dateOfDays);
    case "TIMESTAMP_MILLIS":
    case "TIMESTAMP_MICROS":
    case "TIMESTAMP_NANOS": {
      const { unit, zone } = timestampOf(element)!;
      return date((count: bigint) => dateOfCount(count, unit, zone));
    }
    case "INT96":
      return date(dateOfInt96);
    case "TIME_MILLIS":
    case "TIME_MICROS":
    case "TIME_NANOS": {
      const unit = UNITS[annotation.slice("TIME_".length)]!;
      return (count: number | bigint) => clockText(Number(count), unit);
    }
    case "FLOAT":
      return shortestFloat32;
    case "UINT_32":
      return (value: number) => value >>> 0;
    case "UINT_64":
      return (value: bigint) => BigInt.asUintN(64, value);
    case "FLOAT16":
      return (bytes: Uint8Array) => shortest(parseFloat16(bytes)!, roundToFloat16);
    case "UUID":
      return DEFAULT_PARSERS.uuidFromBytes;
    case "JSON":
      return jsonOf;
    case "GEOMETRY":
    case "GEOGRAPHY":
      return geometryOf;
    case "BSON":
    case "INTERVAL":
      throw new Error(`column ${path.join(".")} has the type ${annotation}, which is not supported`);
    default:
      return element.type?.endsWith("BYTE_ARRAY") ? (bytes: Uint8Array) => new Uint8Array(bytes) : undefined;
  }
}

type Unscaled = number | bigint | Uint8Array;

function decimalConversion({ logical_type: logical, scale: oldScale }: SchemaElement, exact: boolean): Conversion {
  const scale = (logical?.type === "DECIMAL" ? logical.scale : oldScale) ?? 0;
  if (exact) return (stored: Unscaled) => new Decimal(BigInt(unscaledOf(stored)), scale);
  return (stored: Unscaled) => undeclaredDecimal(unscaledOf(stored), scale);
}

/** For a column of decimals with no declared type. Most have so few digits that each is the quotient of two numbers. */
export function decimalsConversion(
  element: SchemaElement,
): (stored: ArrayLike<unknown>, arena?: Arena) => ArrayLike<unknown> {
  const { logical_type: logical, scale: oldScale } = element;
  const scale = (logical?.type === "DECIMAL" ? logical.scale : oldScale) ?? 0;
  const divisor = quotientOf(1, scale) && Number(`1e${scale}`);
  const convert = decimalConversion(element, false) as (stored: unknown) => unknown;
  return (stored, arena) => (divisor && quotientsOf(stored, divisor, arena)) || Array.from(stored, convert);
}

/** Undefined unless all are integers of at most 15 digits. */
function quotientsOf(stored: ArrayLike<unknown>, divisor: number, arena: Arena | undefined): Float64Array | undefined {
  if (!(stored instanceof Int32Array || stored instanceof BigInt64Array)) return undefined;
  const values = arena?.take(Float64Array, stored.length) ?? new Float64Array(stored.length);
  const { kernels, bytes, floats } = loadKernels();
  const size = stored.BYTES_PER_ELEMENT;
  for (let at = 0; at < stored.length; at += MOST_VALUES) {
    const count = Math.min(MOST_VALUES, stored.length - at);
    bytes.set(new Uint8Array(stored.buffer, stored.byteOffset + size * at, size * count), INPUT_AT);
    if (!kernels.divide(count, size === 8, divisor)) return undefined;
    values.set(floats.subarray(0, count), at);
  }
  return values;
}

function unscaledOf(stored: Unscaled): number | bigint {
  if (typeof stored !== "object") return stored;
  return BigInt.asIntN(stored.length * 8, BigInt(`0x0${Buffer.from(stored).toString("hex")}`));
}

function dateOfInt96(bytes: Uint8Array): Date {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const nanos = view.getBigInt64(0, true);
  const finer = ((nanos % 1000n) + 1000n) % 1000n;
  const micros =
    BigInt(view.getInt32(8, true) - JULIAN_DAY_OF_1970) * BigInt(DAY_MILLIS * 1000) + (nanos - finer) / 1000n;
  // Spark lets its 64-bit microseconds overflow when it writes the latest times, and undoes that when it reads them.
  const date = dateOfCount(BigInt.asIntN(64, micros), "us", true);
  return finer === 0n ? date : storedDate(date.getTime(), "zoned", nanosOf(date) + Number(finer));
}

function orItsText(convert: Conversion): Conversion {
  return (stored) => {
    try {
      return convert(stored);
    } catch (error) {
      if (error instanceof BeyondDates) return error.text;
      throw error;
    }
  };
}

/** It has 11 significant bits, and none below 2^-24. A tie counts as a miss, which costs at most one more digit. */
function roundToFloat16(value: number): number {
  const step = 2 ** Math.max(-24, Math.floor(Math.log2(Math.abs(value))) - 10);
  return Math.abs(value / step) % 1 === 0.5 ? value : Math.round(value / step) * step;
}

const utf8 = new TextDecoder();

function jsonOf(bytes: Uint8Array): unknown {
  try {
    return parseExactly(utf8.decode(bytes));
  } catch (error) {
    throw new Error(`is not JSON: ${messageOf(error)}`);
  }
}

function geometryOf(bytes: Uint8Array): unknown {
  try {
    return DEFAULT_PARSERS.geometryFromBytes(bytes);
  } catch (error) {
    throw new Error(`is not a geometry: ${messageOf(error)}`);
  }
}
