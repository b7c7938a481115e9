import type { CellType, DeclaredType } from "../../api/column-types.ts";
import type { CsvOptions } from "../../api/formats.ts";
import { parseDate } from "./dates.ts";
import { decimalText, unscaledOfText } from "./decimals.ts";
import { parseDigits, parseNumber } from "./numbers.ts";

export const DAY_MILLIS = 86_400_000;

/** Converts a cell that is trimmed and not empty. What it throws completes `"12,5" in column revenue …`. */
export function declaredParser(type: DeclaredType, { decimal, dates, delimiter }: CsvOptions): CellType {
  switch (type.kind) {
    case "int32":
      return (text) => checkedInt32(parseNumber(text, decimal, delimiter === ";"));
    case "date":
      return (text) => dayOf(parseDate(text, dates));
    case "decimal":
      return (text) => decimalText(unscaledOfText(parseDigits(text, decimal, delimiter === ";"), type), type.scale);
    case "bytes":
      return bytesOfBase64;
    default:
      throw new TypeError(`A ${type.kind} is made from a value, and not from a cell.`);
  }
}

export function checkedInt32(value: number): number {
  if ((value | 0) === value) return value | 0;
  throw new Error("is not a whole number of 32 bits. Give the column the type BigInt or Number.");
}

export function dayOf(time: Date): Date {
  return new Date(Math.floor(time.getTime() / DAY_MILLIS) * DAY_MILLIS);
}

function bytesOfBase64(text: string): Uint8Array {
  const bytes = Buffer.from(text, "base64");
  // Node skips whatever is not base64.
  if (bytes.toString("base64") === text) return new Uint8Array(bytes);
  throw new Error("is not base64. Give the column the type String.");
}
