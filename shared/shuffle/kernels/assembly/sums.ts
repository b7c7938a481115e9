// Exact sums of floats, as two floats each: the rounded sum, and then the sum of its rounding errors.

import { ARRAY_VALUE, FLOAT_VALUE, INT32_VALUE, SHORT_ASCII_VALUE, SMALL_INTEGER_VALUE } from "./records";

const MAX_INLINE = i32(SHORT_ASCII_VALUE - SMALL_INTEGER_VALUE) - 1;

/** Negative zero changes no number that it is added to. */
export function clearSum(sum: u32): void {
  v128.store(sum, f64x2(-0.0, 0.0));
}

export function isEmptySum(sum: u32): bool {
  return load<u64>(sum) === reinterpret<u64>(-0.0);
}

/** Returns exactly what the two floats could not hold, which is nearly always 0. */
export function addTo(sum: u32, amount: f64): f64 {
  return add(sum + 8, add(sum, amount));
}

function add(at: u32, amount: f64): f64 {
  const before = load<f64>(at);
  store<f64>(at, before + amount);
  return roundingError(before, amount);
}

/** Knuth's two-sum. */
export function roundingError(a: f64, b: f64): f64 {
  const total = a + b;
  const share = total - a;
  return a - (total - share) + (b - share);
}

/** Writes a sum over itself as the value of an `ExactSum`, in at most 20 bytes, and returns where that ends. */
export function encodeSum(sum: u32): u32 {
  const high = load<f64>(sum);
  const low = load<f64>(sum, 8);
  const error = roundingError(high, low);
  if (error === 0) return writeNumber(sum, low === 0 ? high : high + low);
  store<u8>(sum, ARRAY_VALUE);
  return writeNumber(writeNumber(writeNumber(sum + 1, 2), error), high + low);
}

export function writeNumber(at: u32, value: f64): u32 {
  const whole = i32(value);
  if (reinterpret<u64>(f64(whole)) !== reinterpret<u64>(value)) {
    store<u8>(at, FLOAT_VALUE);
    store<f64>(at, value, 1);
    return at + 9;
  }
  const isSmall = whole >= 0 && whole <= MAX_INLINE;
  store<u8>(at, isSmall ? SMALL_INTEGER_VALUE + whole : INT32_VALUE);
  store<i32>(at, whole, 1);
  return at + (isSmall ? 1 : 5);
}

/** Adds the encoded `ExactSum` from `start` to `end`. Returns false if it is a bigint, or if any bits were lost. */
export function addEncoded(sum: u32, start: u32, end: u32): bool {
  let at = start;
  if (load<u8>(at) === ARRAY_VALUE) {
    // No exact sum has so many parts that their count takes more than its tag.
    at += 2;
  }
  while (at < end) {
    const tag: u32 = load<u8>(at);
    const isSmall = tag >= SMALL_INTEGER_VALUE && tag < SHORT_ASCII_VALUE;
    if (!isSmall && tag !== INT32_VALUE && tag !== FLOAT_VALUE) return false;
    const whole = isSmall ? i32(tag - SMALL_INTEGER_VALUE) : load<i32>(at, 1);
    if (addTo(sum, tag === FLOAT_VALUE ? load<f64>(at, 1) : f64(whole)) !== 0) return false;
    at += isSmall ? 1 : tag === FLOAT_VALUE ? 9 : 5;
  }
  return true;
}

/** The nearest float, since one addition rounds once. */
export function rounded(sum: u32): f64 {
  return load<f64>(sum) + load<f64>(sum, 8);
}
