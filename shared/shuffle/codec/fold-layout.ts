// What the kernel `fold` and its callers agree on. The kernels import this file, so it holds nothing but plain constants.

// The folds. A state is one pair of floats, or two for a sum, and a pair begins as -0 and 0.

/** The count. */
export const COUNT = 0;
/** The value, and its type. */
export const LEAST = 1;
export const GREATEST = 2;
/** Units and their tally, for bigints. Then the rounded sum of the numbers, and the sum of its rounding errors. */
export const FLOAT_SUM = 3;
/** The same, but a number of up to 15 digits is added to the units. */
export const DIGIT_SUM = 4;
/** The same, but it takes no other numbers. */
export const DECIMAL_SUM = 5;

/** A tally is this many times the count of a sum's values, plus the scale of its units. */
export const SCALES = 32;
/** In place of a scale: the units are the sum of bigints. */
export const WHOLE = 31;
/** A number's digits make fewer units than the first, and a total stays below the second, so that a float holds it. */
export const MOST_UNITS = 1e15;
export const MOST_TOTAL = 8e15;

// The types of amounts. Each amount is a float, and then its type as another.

export const NO_AMOUNT = 0;
export const NUMBER = 1;
export const BIGINT = 2;
/** Plus the number of the date's kind. */
export const DATE = 3;

/** How many amounts a queue of keys can have in all. */
export const MOST_AMOUNTS = 4096;
export const MOST_FOLDS = 256;
