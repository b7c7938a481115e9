// The first byte of an encoded key. The kernels import this file, so it holds nothing but plain constants.

export const END = 0;
export const NULL = 1;
export const FALSE = 2;
export const TRUE = 3;
export const NEGATIVE = 4;
export const POSITIVE = 5;
export const DATE = 8;
export const STRING = 9;
export const TUPLE = 10;

/** In a string, 0 is the end, so the bytes 0 and 1 are written as this and then 1 or 2. */
export const ESCAPE = 1;
