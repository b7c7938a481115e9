// The first byte of an encoded value. The kernels import this file, so it holds nothing but plain constants.

export const UNDEFINED = 0;
export const NULL = 1;
export const FALSE = 2;
export const TRUE = 3;
export const INT32 = 4;
export const FLOAT = 5;
export const BIGINT = 6;
export const DATE = 7;
export const UTF8 = 8;
export const UTF16 = 9;
export const BUFFER = 10;
export const UINT8_ARRAY = 11;
export const ARRAY = 12;
export const OBJECT = 13;
/** An object with no prototype. */
export const BARE_OBJECT = 14;
export const MAP = 15;
export const SET = 16;
/** Not a value, but a note on the key of the value that follows. */
export const KEY_TYPES = 17;
/** In a streaming job, the rest of the record is the bytes of a line's value. */
export const RAW = 18;
/** In a streaming job with a comparator, the rest of the record is the line's own record. */
export const NESTED = 19;
export const DECIMAL = 20;
/** A date that is more than its milliseconds. */
export const STORED_DATE = 21;
/** In a dataset's row: the field is the same text as an element of the record's key. */
export const IN_KEY = 22;
/** The states of a dataset's aggregators, as the floats that the kernels have folded. */
export const FOLDED = 23;
/** Plus the number. */
export const SMALL_INTEGER = 32;
/** Plus the length. */
export const SHORT_ASCII = 144;

/** The largest number or length that fits in a tag. */
export const MAX_INLINE = 111;
