// Where the kernels find their input and leave their output. They import this file, so it holds nothing but plain constants.

/** How many values one call makes at most. */
export const MOST_VALUES = 16_384;

/** Where a decoder of runs stands, as integers of 32 bits. */
export const STATE_AT = 1024;
/** How many values are left of the current run, whether it is packed, and else the value that it repeats. */
export const LEFT = 0;
export const IS_PACKED = 1;
export const REPEATED = 2;
/** The bit of the input at which it goes on. */
export const BIT = 3;
/** The greatest value so far. */
export const MOST = 4;
export const STATE_WORDS = 5;

export const INPUT_AT = 2048;
export const INPUT_BYTES = 8 * MOST_VALUES;
/** A value is read with the seven bytes that follow it. */
export const OUTPUT_AT = INPUT_AT + INPUT_BYTES + 64;

/** As in other writers. A reader holds a whole dictionary in memory. */
export const DICTIONARY_BYTES = 1 << 20;
export const MOST_ENTRIES = 1 << 17;
export const DICTIONARY_AT = OUTPUT_AT + 8 * MOST_VALUES + 64;
/** A slot is an entry's number plus one, and where the entry lies. At most half are taken. */
export const SLOTS_AT = DICTIONARY_AT + DICTIONARY_BYTES + 64;

/** Room for input that cannot be cut at will. It comes last, since it is as large as it has to be. */
export const ROOM_AT = SLOTS_AT + 8 * 4 * MOST_ENTRIES;
/** Kernels work 16 bytes at a time, and may pass the end of what they read or write. */
export const SLACK_BYTES = 16;

/** A leaf in `dealRows`, as integers of 32 bits. The caller gives the first two, and zeros. */
export const WIDTH = 0;
export const MAX_DEFINITION = 1;
export const ENTRIES = 2;
export const NULLS = 3;
export const VALUE_BYTES = 4;
/** Where its definition levels end. The repetition levels follow, and then the values. */
export const LEVELS_END = 5;
export const VALUES_END = 6;
export const LEAF_WORDS = 8;

/** How values sort. Numbers have their lowest byte first, and `SIGNED_BYTES` their highest. */
export const SIGNED = 1;
export const UNSIGNED = 2;
export const FLOATING = 3;
export const BYTES = 4;
export const SIGNED_BYTES = 5;
