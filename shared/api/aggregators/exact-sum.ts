/**
 * A sum of numbers with no rounding error. It is a plain number for as long as that is exact, and after that a list of
 * partial sums whose bits do not overlap, the smallest first (Shewchuk's expansions).
 */
type NumberSum = number | number[];

/** Numbers and bigints are added apart, and meet only in the result. */
interface MixedSum {
  readonly numbers: NumberSum;
  readonly bigints: bigint;
}

export type ExactSum = NumberSum | bigint | MixedSum;

/** Negative zero changes no number that it is added to, and tells an empty sum from one that came to 0. */
export const EMPTY_SUM = -0;

export function isEmptySum(sum: ExactSum): boolean {
  return Object.is(sum, EMPTY_SUM);
}

export function addExactly(sum: ExactSum, value: number | bigint): ExactSum {
  // Adding 0 turns a value of -0 into 0, so that it does not pass for an empty sum.
  if (typeof sum === "number" && typeof value === "number" && roundingError(sum, value) === 0) return sum + (value + 0);
  return addInexact(sum, value);
}

function addInexact(sum: ExactSum, value: number | bigint): ExactSum {
  if (typeof value === "bigint") {
    if (typeof sum === "bigint") return sum + value;
    if (isMixed(sum)) return { numbers: sum.numbers, bigints: sum.bigints + value };
    return isEmptySum(sum) ? value : { numbers: sum, bigints: value };
  }
  if (!Number.isFinite(value)) {
    const given = typeof value === "string" ? `the string ${JSON.stringify(value).slice(0, 100)}` : String(value);
    throw new Error(
      `sum() and mean() take finite numbers, bigints and null, not ${given}. Convert the value in map, or skip the record.`,
    );
  }
  if (typeof sum === "bigint") return { numbers: value, bigints: sum };
  if (isMixed(sum)) return { numbers: addExactly(sum.numbers, value) as NumberSum, bigints: sum.bigints };
  return grow(partialsOf(sum), value);
}

function isMixed(sum: ExactSum): sum is MixedSum {
  return typeof sum === "object" && !Array.isArray(sum);
}

function partialsOf(sum: NumberSum): number[] {
  return typeof sum === "number" ? [sum] : sum;
}

/** Exactly what `a + b` loses by rounding (Knuth's two-sum). */
export function roundingError(a: number, b: number): number {
  const total = a + b;
  const share = total - a;
  return a - (total - share) + (b - share);
}

/** No task can emit enough numbers smaller than this to overflow their sum. */
export const SAFE_TO_ADD = 1e290;

/** From a rounded sum and the sum of its rounding errors. */
export function sumOfTwo(high: number, low: number): ExactSum {
  if (low === 0) return high;
  const error = roundingError(high, low);
  return error === 0 ? high + low : [error, high + low];
}

function grow(partials: number[], value: number): number[] {
  let kept = 0;
  let carried = value;
  for (let i = 0; i < partials.length; i++) {
    const partial = partials[i]!;
    const error = roundingError(carried, partial);
    if (error !== 0) partials[kept++] = error;
    carried += partial;
  }
  if (!Number.isFinite(carried))
    throw new Error("the sum is too large for a number. Scale the values, or use bigints.");
  partials[kept++] = carried;
  while (partials.length > kept) partials.pop();
  return partials;
}

export function mergeSums(a: ExactSum, b: ExactSum): ExactSum {
  if (isEmptySum(b)) return a;
  if (typeof b !== "object") return addExactly(a, b);
  if (isMixed(b)) return addExactly(mergeSums(a, b.numbers), b.bigints);
  let sum = a;
  for (let i = 0; i < b.length; i++) sum = addExactly(sum, b[i]!);
  return sum;
}

/** A bigint if any value was one and the sum is whole. Otherwise the nearest number to the sum, ties to even. */
export function rounded(sum: ExactSum): number | bigint {
  if (typeof sum === "bigint") return sum;
  if (typeof sum === "number") return sum + 0;
  if (isMixed(sum)) return roundedMixed(sum);
  let below = sum.length - 1;
  let total = sum[below]!;
  let error = 0;
  while (below > 0 && error === 0) {
    const partial = sum[--below]!;
    const next = total + partial;
    error = partial - (next - total);
    total = next;
  }
  // What looked like a tie is none if smaller partials lean the same way as the error.
  if (below > 0 && Math.sign(sum[below - 1]!) === Math.sign(error)) {
    const beyond = total + 2 * error;
    if (beyond - total === 2 * error) return beyond;
  }
  return total + 0;
}

function roundedMixed({ numbers, bigints }: MixedSum): number | bigint {
  const partials = [...partialsOf(numbers)];
  // The bits of partial sums do not overlap, so no fraction can cancel another.
  if (partials.every(Number.isInteger)) return partials.reduce((total, partial) => total + BigInt(partial), bigints);
  for (let left = bigints; left !== 0n; left -= BigInt(Number(left))) grow(partials, Number(left));
  return rounded(partials);
}
