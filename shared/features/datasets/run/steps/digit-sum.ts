import type { Aggregator, AnyAggregator } from "../../../../api/aggregator.ts";
import {
  addExactly,
  addUnits,
  EMPTY_SUM,
  type ExactSum,
  isEmptySum,
  mergeSums,
  rounded,
} from "../../../../api/aggregators/exact-sum.ts";
import { narrowed } from "../../../../api/key-order.ts";
import { Decimal, type Numeric, numberOrDecimal } from "../../../../api/values/decimal.ts";
import { DECIMAL_SUM, DIGIT_SUM, MOST_TOTAL, MOST_UNITS, WHOLE } from "../../../../shuffle/codec/fold-layout.ts";
import type { FoldedField } from "../../../../shuffle/write/fold-table.ts";
import { countOf, FOLDS, scaleOf, sumOf } from "../../../../shuffle/write/folds.ts";

/**
 * A sum in which a number of up to 15 digits counts as those digits, so that 0.1 and 0.2 make 0.3. `units` is a total at
 * `scale` that a number still holds exactly, `spilled` has what it could not, and `others` every other value.
 */
export type DigitSum = [units: number, scale: number, count: number, spilled: Decimal | null, others: ExactSum];

const POWERS = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
/** More digits than a number holds, so that the mean of 0.10 and 0.20 is 0.15. */
const MEAN_DIGITS = 40;
const MEAN_FACTOR = 10n ** BigInt(MEAN_DIGITS);

/** Whether a number is exactly some digits, at most 15, of which at most `scale` come after the point. */
export function hasScale(value: number, scale: number): boolean {
  const units = Math.round(value * POWERS[scale]!);
  return units / POWERS[scale]! === value && Math.abs(units) < MOST_UNITS;
}

/** `isStored` is set for a column that is stored as a decimal, all of whose numbers are their digits. */
function digitSum(gives: "sum" | "mean", isStored: boolean): AnyAggregator {
  const aggregator: Aggregator<Numeric | null, DigitSum, unknown> = {
    start: () => [0, 0, 0, null, EMPTY_SUM],
    add(sum, value) {
      if (value === null) return sum;
      sum[2]++;
      if (typeof value !== "number") sum[4] = addExactly(sum[4], value);
      else if (hasScale(value, sum[1]) && Math.abs(sum[0]) < MOST_TOTAL) sum[0] += Math.round(value * POWERS[sum[1]]!);
      else addOther(sum, value, isStored);
      return sum;
    },
    merge(a, b) {
      const scale = Math.max(a[1], b[1]);
      const left = a[0] * POWERS[scale - a[1]]!;
      const right = b[0] * POWERS[scale - b[1]]!;
      if (Math.abs(left) + Math.abs(right) < MOST_TOTAL) {
        a[0] = left + right;
        a[1] = scale;
      } else spill(a, new Decimal(BigInt(b[0]), b[1]));
      if (b[3]) spill(a, b[3]);
      a[2] += b[2];
      a[4] = mergeSums(a[4], b[4]);
      return a;
    },
    result(sum) {
      const [units, scale, count, spilled, others] = sum;
      if (count === 0) return null;
      if (gives === "sum" && !spilled && isEmptySum(others) && Math.abs(units) < MOST_UNITS)
        return units / POWERS[scale]! + 0;
      if (gives === "sum" && !spilled && units === 0 && typeof others === "bigint") return others;
      if (gives === "mean" && isEmptySum(others)) {
        // Either way it is rounded once, so the mean does not depend on how the rows were split.
        const divisor = POWERS[scale]! * count;
        return spilled || divisor >= MOST_TOTAL ? meanOf(digitsOf(sum), count) : units / divisor + 0;
      }
      const total = totalOf(sum, isStored || gives === "mean");
      if (gives === "sum") return total;
      return typeof total === "number" && !hasDigits(total) ? total / count : meanOf(new Decimal(total), count);
    },
  };
  return aggregator as AnyAggregator;
}

function stateOf(floats: Float64Array, at: number): DigitSum {
  const scale = scaleOf(floats, at);
  const isWhole = scale === WHOLE;
  return [isWhole ? 0 : floats[at]! + 0, isWhole ? 0 : scale, countOf(floats, at), null, sumOf(floats, at)];
}

/** For a field that is taken by name, by whether its column is stored as a decimal. */
export const DIGIT_SUMS = [DIGIT_SUM, DECIMAL_SUM].map((kernel): Record<"sum" | "mean", FoldedField> => {
  const fold = { kernel, stateOf, absorb: FOLDS.sum.absorb };
  const isStored = kernel === DECIMAL_SUM;
  return {
    sum: { aggregator: digitSum("sum", isStored), fold },
    mean: { aggregator: digitSum("mean", isStored), fold },
  };
});

function meanOf({ units, scale }: Decimal, count: number): number {
  return Number(`${(units * MEAN_FACTOR) / BigInt(count)}e-${scale + MEAN_DIGITS}`);
}

/** The finest scale at which a number could have 15 digits. */
function finestScale(value: number): number {
  const scale = Math.min(POWERS.length - 1, Math.max(0, 15 - Math.ceil(Math.log10(Math.abs(value)))));
  return scale > 0 && Math.abs(value) * POWERS[scale]! >= MOST_UNITS ? scale - 1 : scale;
}

function hasDigits(value: number): boolean {
  return hasScale(value, finestScale(value));
}

function addOther(sum: DigitSum, value: number, isStored: boolean): void {
  if (!hasDigits(value)) {
    if (isStored && Number.isFinite(value)) spill(sum, new Decimal(value));
    else sum[4] = addExactly(sum[4], value);
    return;
  }
  let scale = 0;
  while (!hasScale(value, scale)) scale++;
  const rescaled = scale > sum[1] ? sum[0] * POWERS[scale - sum[1]]! : MOST_TOTAL;
  const fits = Math.abs(rescaled) < MOST_TOTAL;
  if (!fits) spill(sum, new Decimal(BigInt(sum[0]), sum[1]));
  sum[0] = (fits ? rescaled : 0) + Math.round(value * POWERS[scale]!);
  sum[1] = scale;
}

function spill(sum: DigitSum, value: Decimal): void {
  sum[3] = sum[3] ? (addUnits(sum[3], value) as Decimal) : value;
}

function digitsOf([units, scale, , spilled]: DigitSum): Decimal {
  const own = new Decimal(BigInt(units), scale);
  return spilled ? (addUnits(spilled, own) as Decimal) : own;
}

function totalOf(sum: DigitSum, keepsDigits: boolean): Numeric {
  const [units, scale, , spilled, others] = sum;
  if (!isEmptySum(others) && (typeof others === "number" || Array.isArray(others))) {
    // Beside numbers that are not their digits, the nearest number will do, unless it might pass for an exact integer.
    const nearest = spilled ? digitsOf(sum).toNumber() : units / POWERS[scale]! + 0;
    if (Math.abs(nearest) < MOST_UNITS) return rounded(mergeSums(nearest, others));
  }
  const digits = digitsOf(sum);
  const exact = narrowed(digits);
  if (isEmptySum(others))
    return keepsDigits ? numberOrDecimal(digits) : exact instanceof Decimal ? exact.toNumber() : exact;
  if (exact === 0) return rounded(others);
  const rest = rounded(others);
  const total = digits.plus(rest);
  if (rest instanceof Decimal) return total;
  return typeof rest === "bigint" && total.round().eq(total) ? total.round().units : total.toNumber();
}
