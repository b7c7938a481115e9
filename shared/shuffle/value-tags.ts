/** The first byte of an encoded value. See `docs/shuffle-format.md`. */
export const ValueTag = {
  undefined: 0,
  null: 1,
  false: 2,
  true: 3,
  int32: 4,
  float: 5,
  bigint: 6,
  date: 7,
  utf8: 8,
  utf16: 9,
  buffer: 10,
  uint8Array: 11,
  array: 12,
  object: 13,
  /** An object with no prototype. */
  bareObject: 14,
  map: 15,
  set: 16,
  /** Not a value, but a note on the key of the value that follows. */
  bigintPlaces: 17,
  /** Plus the number. */
  smallInteger: 32,
  /** Plus the length. */
  shortAscii: 144,
} as const;

/** The largest number or length that fits in a tag. */
export const MAX_INLINE = 111;
