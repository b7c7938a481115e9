/** Sixteen numbers of 16 bits, each times the 32-bit weight in its place at `weights`, summed modulo 2^32. */
export function weightedSum(low: v128, high: v128, weights: u32): u32 {
  let sum = i32x4.add(inline.always(products(low, weights)), inline.always(products(high, weights + 32)));
  sum = i32x4.add(sum, i32x4.shuffle(sum, sum, 2, 3, 0, 1));
  return i32x4.extract_lane(sum, 0) + i32x4.extract_lane(sum, 1);
}

function products(eight: v128, weights: u32): v128 {
  return i32x4.add(
    i32x4.mul(i32x4.extend_low_i16x8_s(eight), v128.load(weights)),
    i32x4.mul(i32x4.extend_high_i16x8_s(eight), v128.load(weights, 16)),
  );
}
