// The kernels import this file, so it holds nothing but plain constants.

/**
 * A block ends, at the latest, with the record that takes it past this size. With smaller ones, the code around the
 * blocks runs so often that V8 spends more on compiling it than that gains.
 */
export const BLOCK_BYTES = 256 * 1024;

/** A record begins with its key's and its value's length in a byte each, or with `LONG` and then in four each. */
export const LONG = 255;
export const SHORT_HEADER = 2;
export const LONG_HEADER = 9;
