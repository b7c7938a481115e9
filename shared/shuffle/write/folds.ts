import type { ExactSum } from "../../api/aggregators/exact-sum.ts";
import { EMPTY_SUM, isEmptySum, roundingError, sumOfTwo } from "../../api/aggregators/exact-sum.ts";
import { DATE_KINDS, storedDate } from "../../api/values/dates.ts";
import { bigintOf } from "../../base/int64.ts";
import type { Span } from "../codec/bytes.ts";
import * as Layout from "../codec/fold-layout.ts";
import { readNumber, readValue } from "../codec/value-reader.ts";
import * as Tag from "../codec/value-tags.ts";
import { writeNumber } from "../codec/value-writer.ts";

/** How the kernels keep an aggregator's state in floats. */
export interface Fold {
  /** One of the folds in `fold-layout.ts`. */
  readonly kernel: number;
  /** The state as the aggregator has it, from the floats that begin at a place. */
  stateOf(floats: Float64Array, at: number): unknown;
  /** Merges the floats of later values into those that are held. If that would not be exact, it changes none and returns false. */
  absorb(held: Float64Array, later: Float64Array, at: number): boolean;
}

export function pairsOf({ kernel }: Fold): number {
  return kernel < Layout.FLOAT_SUM ? 1 : 2;
}

export const FOLDS = {
  count: { kernel: Layout.COUNT, stateOf: (floats, at) => floats[at]! + 0, absorb: absorbCount },
  min: {
    kernel: Layout.LEAST,
    stateOf: valueOfAmount,
    absorb: (held, later, at) => absorbExtreme(held, later, at, -1),
  },
  max: {
    kernel: Layout.GREATEST,
    stateOf: valueOfAmount,
    absorb: (held, later, at) => absorbExtreme(held, later, at, 1),
  },
  sum: { kernel: Layout.FLOAT_SUM, stateOf: sumOf, absorb: absorbSum },
  mean: {
    kernel: Layout.FLOAT_SUM,
    stateOf: (floats, at) => [sumOf(floats, at), countOf(floats, at)],
    absorb: absorbSum,
  },
} satisfies Record<string, Fold>;

function absorbCount(held: Float64Array, later: Float64Array, at: number): boolean {
  held[at]! += later[at]!;
  return true;
}

/** Of equal values the first stays. */
function absorbExtreme(held: Float64Array, later: Float64Array, at: number, sign: number): boolean {
  const [heldType, type] = [held[at + 1]!, later[at + 1]!];
  if (type === Layout.NO_AMOUNT) return true;
  if (heldType !== Layout.NO_AMOUNT) {
    if (heldType < Layout.DATE !== type < Layout.DATE) return false;
    if (sign * later[at]! <= sign * held[at]!) return true;
  }
  held[at] = later[at]!;
  held[at + 1] = type;
  return true;
}

function absorbSum(held: Float64Array, later: Float64Array, at: number): boolean {
  if (later[at + 1] === 0) return true;
  const scale = scaleOf(later, at);
  if (scale !== scaleOf(held, at) || Math.abs(held[at]!) + Math.abs(later[at]!) >= Layout.MOST_TOTAL) return false;
  const error = roundingError(held[at + 2]!, later[at + 2]!);
  const errors = held[at + 3]! + later[at + 3]!;
  if (roundingError(held[at + 3]!, later[at + 3]!) !== 0 || roundingError(errors, error) !== 0) return false;
  held[at]! += later[at]!;
  held[at + 1]! += later[at + 1]! - scale;
  held[at + 2]! += later[at + 2]!;
  held[at + 3] = errors + error;
  return true;
}

/** Undefined for no amount. */
export function valueOfAmount(floats: Float64Array, at: number): number | bigint | Date | undefined {
  const value = floats[at]!;
  const type = floats[at + 1]!;
  if (type === Layout.NUMBER) return value;
  if (type === Layout.BIGINT) return bigintOf(value);
  return type === Layout.NO_AMOUNT ? undefined : storedDate(value, DATE_KINDS[type - Layout.DATE]!);
}

/** All of a sum but its digits. */
export function sumOf(floats: Float64Array, at: number): ExactSum {
  return scaleOf(floats, at) === Layout.WHOLE ? bigintOf(floats[at]!) : sumOfTwo(floats[at + 2]!, floats[at + 3]!);
}

/** How many values a sum has had. */
export function countOf(floats: Float64Array, at: number): number {
  return Math.floor(floats[at + 1]! / Layout.SCALES);
}

export function scaleOf(floats: Float64Array, at: number): number {
  return floats[at + 1]! & (Layout.SCALES - 1);
}

/** As the kernel `encodeFolded` does. */
export function writeFloats(out: Span, floats: Float64Array): void {
  out.put(Tag.FOLDED);
  for (let at = 0; at < floats.length; at += 2) {
    if (floats[at + 1] === 0 && isEmptySum(floats[at]!)) out.put(Tag.NULL);
    else {
      writeNumber(out, floats[at]!);
      writeNumber(out, floats[at + 1]!);
    }
  }
}

/** Reads the floats of a value that ends at `end`, and gives the array of rests that may follow them. Either may be left out. */
export function readFolded(from: Span, end: number, floats: Float64Array): unknown[] | undefined {
  const hasFloats = from.bytes[from.at] === Tag.FOLDED;
  if (hasFloats) from.at++;
  for (let at = 0; at < floats.length; at += 2) {
    const isEmpty = !hasFloats || from.bytes[from.at] === Tag.NULL;
    if (isEmpty && hasFloats) from.at++;
    floats[at] = isEmpty ? EMPTY_SUM : readNumber(from);
    floats[at + 1] = isEmpty ? 0 : readNumber(from);
  }
  return from.at < end ? (readValue(from) as unknown[]) : undefined;
}
