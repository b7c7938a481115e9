import { DEFAULT_PARSERS, parseFloat16 } from "hyparquet/src/convert.js";
import type { ParquetParsers, SchemaElement, SchemaTree } from "hyparquet/src/types.js";
import { messageOf } from "../../../base/errors.ts";
import { cellParser } from "../../columns/cell-types.ts";
import { decimalText } from "../../columns/decimals.ts";
import { DAY_MILLIS } from "../../columns/declared-cells.ts";
import { parseExactly } from "../../json/parse-exactly.ts";

/** Turns a stored value that is not null into what a job sees. What it throws completes `… in column price …`. */
export type Conversion = (stored: never) => unknown;

const MAX_DATE_MILLIS = 100_000_000 * DAY_MILLIS;
const JULIAN_DAY_OF_1970 = 2_440_588;
/** The calendar repeats every 400 years. */
const CYCLE_MILLIS = BigInt(146_097 * DAY_MILLIS);

/** Old writers give only a converted type, and new types have only a logical one. This names both alike. */
export function annotationOf({ type, logical_type: logical, converted_type: converted }: SchemaElement): string {
  if (logical?.type === "TIME" || logical?.type === "TIMESTAMP") return `${logical.type}_${logical.unit}`;
  if (logical?.type === "INTEGER") return `${logical.isSigned ? "INT" : "UINT"}_${logical.bitWidth}`;
  // An INTERVAL may carry the logical type NULL, for want of its own.
  const name = (logical?.type === "NULL" ? undefined : logical?.type) ?? converted ?? type ?? "STRUCT";
  return name === "UTF8" || name === "ENUM" ? "STRING" : name;
}

/**
 * The one conversion for a type, at any depth. It is undefined where the stored value is already right. Each call of it
 * makes a new object, so rows that share a dictionary's entry do not share a value. With `exact`, a value that a number
 * or a Date may not hold is given as its text.
 */
export function conversionOf({ element, path }: SchemaTree, exact = false): Conversion | undefined {
  const date = exact ? dateOrText : dateOf;
  const annotation = annotationOf(element);
  switch (annotation) {
    case "STRING":
      return undefined;
    case "DECIMAL":
      return decimalConversion(element, exact);
    case "DATE":
      return (days: number) => date(days * DAY_MILLIS);
    case "TIMESTAMP_MILLIS":
      return date;
    case "TIMESTAMP_MICROS":
      return (micros: bigint) => date(floorDivide(micros, 1000n));
    case "TIMESTAMP_NANOS":
      return (nanos: bigint) => date(floorDivide(nanos, 1_000_000n));
    case "INT96":
      return (bytes: Uint8Array) => date(int96Millis(bytes));
    case "TIME_MILLIS":
      return (millis: number) => timeText(millis, 1e3);
    case "TIME_MICROS":
      return (micros: bigint) => timeText(Number(micros), 1e6);
    case "TIME_NANOS":
      return (nanos: bigint) => timeText(Number(nanos), 1e9);
    case "UINT_32":
      return (value: number) => value >>> 0;
    case "UINT_64":
      return (value: bigint) => BigInt.asUintN(64, value);
    case "FLOAT16":
      return parseFloat16;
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

/** Inside a nested value that has no declared type, a whole decimal that a number cannot hold is a bigint. */
export function nestedConversionOf(field: SchemaTree): Conversion | undefined {
  if (annotationOf(field.element) !== "DECIMAL" || scaleOf(field.element) !== 0) return conversionOf(field);
  return (stored: Unscaled) => {
    const whole = unscaledOf(stored);
    return Number.isSafeInteger(Number(whole)) ? Number(whole) : whole;
  };
}

/** The library decodes the values inside a VARIANT, with these. */
export const VARIANT_PARSERS: ParquetParsers = {
  ...DEFAULT_PARSERS,
  dateFromDays: (days) => dateOf(days * DAY_MILLIS),
  timestampFromMilliseconds: dateOf,
  timestampFromMicroseconds: (micros) => dateOf(floorDivide(micros, 1000n)),
};

type Unscaled = number | bigint | Uint8Array;

function scaleOf({ logical_type: logical, scale }: SchemaElement): number {
  return (logical?.type === "DECIMAL" ? logical.scale : scale) ?? 0;
}

function decimalConversion(element: SchemaElement, exact: boolean): Conversion {
  const { name } = element;
  const scale = scaleOf(element);
  if (exact) return (stored: Unscaled) => decimalText(unscaledOf(stored), scale);
  const parse = cellParser({ name, type: Number }, { decimal: "." });
  const divisor = Number(`1e${scale}`);
  return (stored: Unscaled) => {
    const unscaled = unscaledOf(stored);
    // Where both operands are exact, the quotient is the nearest double.
    if (scale <= 22 && Number.isSafeInteger(Number(unscaled))) return Number(unscaled) / divisor;
    return parse(decimalText(unscaled, scale));
  };
}

function unscaledOf(stored: Unscaled): number | bigint {
  if (typeof stored !== "object") return stored;
  return BigInt.asIntN(stored.length * 8, BigInt(`0x0${Buffer.from(stored).toString("hex")}`));
}

/** A time before 1970 belongs to the millisecond that contains it, not to the next. */
function floorDivide(count: bigint, divisor: bigint): bigint {
  return (count < 0n ? count - divisor + 1n : count) / divisor;
}

function int96Millis(bytes: Uint8Array): bigint {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const days = BigInt(view.getInt32(8, true) - JULIAN_DAY_OF_1970);
  const micros = days * BigInt(DAY_MILLIS * 1000) + floorDivide(view.getBigInt64(0, true), 1000n);
  // Spark lets its 64-bit microseconds overflow when it writes the latest times, and undoes that when it reads them.
  return floorDivide(BigInt.asIntN(64, micros), 1000n);
}

function dateOf(millis: number | bigint): Date {
  const value = dateOrText(millis);
  if (typeof value !== "string") return value;
  throw new Error(`is ${value}, which a Date cannot hold. The type String reads it in a column that is not nested.`);
}

function dateOrText(millis: number | bigint): Date | string {
  const time = Number(millis);
  if (Math.abs(time) <= MAX_DATE_MILLIS) return new Date(time);
  const alike = new Date(Number(BigInt(millis) % CYCLE_MILLIS));
  const year = alike.getUTCFullYear() + 400 * Number(BigInt(millis) / CYCLE_MILLIS);
  return `${year > 0 ? "+" : ""}${year}${alike.toISOString().slice(4)}`;
}

function timeText(count: number, ticksPerSecond: number): string {
  const seconds = Math.floor(count / ticksPerSecond);
  const clock = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) =>
    `${Math.floor(part)}`.padStart(2, "0"),
  );
  const fraction = `${ticksPerSecond + (count % ticksPerSecond)}`.slice(1).replace(/0+$/, "");
  return `${clock.join(":")}${fraction && `.${fraction}`}`;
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
