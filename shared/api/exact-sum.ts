/**
 * A sum with no rounding error. It is a plain number for as long as that is exact, and after that a list of partial
 * sums whose bits do not overlap, the smallest first (Shewchuk's expansions).
 */
export type ExactSum = number | number[] | bigint;

/** Negative zero changes no number that it is added to, and tells an empty sum from one that came to 0. */
export const EMPTY_SUM = -0;

export function addExactly(sum: ExactSum, value: number | bigint): ExactSum {
  if (typeof sum === "number" && typeof value === "number" && roundingError(sum, value) === 0) return sum + value;
  return addInexact(sum, value);
}

function addInexact(sum: ExactSum, value: number | bigint): ExactSum {
  if (typeof value === "number" && Number.isFinite(value) && typeof sum !== "bigint") {
    return grow(typeof sum === "number" ? [sum] : sum, value);
  }
  if (typeof value === "bigint" && typeof sum === "bigint") return sum + value;
  if (typeof value === "bigint" && Object.is(sum, EMPTY_SUM)) return value;
  if (typeof value === "bigint" || Number.isFinite(value)) {
    throw new Error("sum() cannot add numbers to bigints. Emit one kind or the other.");
  }
  const given = typeof value === "string" ? `the string ${JSON.stringify(value).slice(0, 100)}` : String(value);
  throw new Error(`sum() and mean() take finite numbers, not ${given}. Convert the value in map, or skip the record.`);
}

/** Exactly what `a + b` loses by rounding (Knuth's two-sum). */
export function roundingError(a: number, b: number): number {
  const total = a + b;
  const share = total - a;
  return a - (total - share) + (b - share);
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
  if (Object.is(b, EMPTY_SUM)) return a;
  if (typeof b !== "object") return addExactly(a, b);
  let sum = a;
  for (let i = 0; i < b.length; i++) sum = addExactly(sum, b[i]!);
  return sum;
}

/** The nearest number to the sum, ties to even. */
export function rounded(sum: ExactSum): number | bigint {
  if (typeof sum === "bigint") return sum;
  if (typeof sum === "number") return sum + 0;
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
