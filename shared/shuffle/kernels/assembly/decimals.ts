// Writes numbers as JavaScript does, where 64 bits suffice to work that out exactly.

const MINUS: u8 = 45;
const POINT: u8 = 46;
const ZERO: u32 = 48;

/** A fraction with more binary places than this overflows when it is multiplied by ten. */
const MAX_PLACES = 60;

/** Returns where the text ends, or 0 for a number of 2^52 or more, or between 0 and 2^-7. */
export function writeDecimal(start: u32, value: f64): u32 {
  if (value === 0) return writeWhole(start, 0);
  const bits = reinterpret<u64>(value);
  // One place more than the float has, so that 1 is half of the way to the next float.
  const places = 1076 - i32((bits >> 52) & 0x7ff);
  if (places < 2 || places > MAX_PLACES) return 0;
  const implicit = u64(1) << 52;
  const fixed = ((bits & (implicit - 1)) | implicit) << 1;
  store<u8>(start, MINUS);
  const end = writeWhole(start + u32(value < 0), fixed >> places);
  const fraction = fixed & ((u64(1) << places) - 1);
  return fraction === 0 ? end : writeFraction(end, fraction, places);
}

function writeWhole(start: u32, whole: u64): u32 {
  let end = start + 1;
  for (let power: u64 = 10; power <= whole; power *= 10) end++;
  let left = whole;
  for (let at = end; at > start; left /= 10) store<u8>(--at, ZERO + u32(left % 10));
  return end;
}

/** The fewest digits that are nearer to this float than to any other, and of those the nearest (Steele and White). */
function writeFraction(start: u32, fraction: u64, places: i32): u32 {
  const one = u64(1) << places;
  let left = fraction;
  let margin: u64 = 1;
  let at = start;
  store<u8>(at++, POINT);
  while (true) {
    left *= 10;
    margin *= 10;
    const digit = u32(left >> places);
    left &= one - 1;
    const isLast = left < margin || one - left < margin;
    const roundsUp = 2 * left + (digit & 1) > one;
    store<u8>(at++, ZERO + digit + u32(isLast && roundsUp));
    if (isLast) return at;
  }
}
