// Where things lie in the memory of the text kernels. The kernels import this too, so it stands alone.

/** The most bytes of lines that one call takes. */
export const MOST_INPUT_BYTES = 0x100000;
export const MOST_PLAN_BYTES = 0x40000;
/** A call stops before the first line that finds its slots so full. */
export const FULL_SLOT_BYTES = 0x40000;
/** The most cells of a row, members of an object, or wanted columns. */
export const MOST_FIELDS = 4096;

/** 32-bit words that say what to pick, and then the names that they point to. */
export const PLAN = 0x10000;
export const INPUT = 0x100000;
/** The text of the picked values, back to back. */
export const TEXT = 0x280000;
export const SLOTS = 0x400000;
export const SCRATCH = 0x480000;
export const MEMORY_BYTES = 0xa00000;

/**
 * Each line has a slot of four words: its kind, nothing, and where it begins and ends in the input. A `PICKED` line is
 * followed by a slot for each column, in which the last two words hold the value, or its range in the decoded text.
 */
export const SLOT_BYTES = 16;

export const UNPICKED = 0;
export const PICKED = 1;

export const STRING = 0;
export const INTEGER = 1;
export const FLOAT = 2;
/** Text that is still to be parsed. */
export const JSON_TEXT = 3;
export const NULL = 4;
export const TRUE = 5;
export const FALSE = 6;
export const ABSENT = 7;

/** Stands in a plan for a character that the file's dialect does not have. Valid UTF-8 never holds it. */
export const NO_BYTE = 0xff;
