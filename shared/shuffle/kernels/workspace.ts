import { MB } from "../../base/units.ts";
import type { Memory } from "../../base/wasm.ts";
import { instantiate, PAGE_BYTES } from "../../base/wasm.ts";
import { WASM_BASE64 } from "./wasm.generated.ts";

/** A "position" counts from the start of the sort buffer's records, and an "address" from that of the memory. */
interface SortBufferKernels {
  /** Takes addresses: of 16, 2 and 6 bytes for each record, and of the records. */
  layOutSortBuffer(entries: number, partitions: number, stack: number, records: number): void;
  /** Takes in the record at a position, after `count` others. */
  index(count: number, position: number, partition: number): void;
  /** Takes in the records between two positions, each for the partition of its key's hash. Returns the new count. */
  indexByHash(count: number, start: number, end: number, reducers: number): number;
  /** For the key between two positions. */
  hashPartition(start: number, end: number, reducers: number): number;
  /** The size of the largest that has been taken in. */
  largestRecord(): number;
  /**
   * Appends a record for each of the pairs at a position, which are a byte for the length of each key and value, and
   * then their text. Returns the new size of the records, or 0 if a key needs escapes.
   */
  encodePairs(position: number, count: number, recordBytes: number): number;
  partitionAll(count: number, reducers: number): void;
  /** Call once for each, after `partitionAll`. */
  beginPartition(partition: number): void;
  /** Sorts the partition's next records, copies them to a block at a position, and returns its size. */
  gather(position: number): number;
}

interface TableKernels {
  /** Each key has a state: a pair of floats, eight bytes of zeros, and more pairs. */
  layOutTable(slots: number, suffixBytes: number, morePairs: number): void;
  /** Gives the slots a size, which is a power of two, and enters the records again. */
  rebuild(slotBytes: number, recordBytes: number): void;
  /** Finds the keys of a queue, appends a record for each new one, and returns the new size of the records. */
  lookUp(position: number, count: number, recordBytes: number): number;
  /** The position of the state of a key of the last queue. */
  placeAt(turn: number): number;
  /** Adds each amount to its key's first float, and the rounding error to its second. Nonzero if that lost any bits. */
  addAmounts(count: number): number;
  lostAt(turn: number): number;
  /** In place of adding: the key's first float, which becomes `fresh` if it is still 0. */
  numberAt(turn: number, fresh: number): number;
  /** Sums are kept in the slots. This copies them to the states. */
  settle(): void;
  /** Makes each settled sum its record's value, and returns the size of them all. That leaves gaps between records. */
  encodeSums(recordBytes: number): number;
}

interface FoldKernels {
  /** The addresses of the queue's amounts, key by key, and of a byte for each fold. */
  readonly AMOUNTS: { readonly value: number };
  readonly FOLDS: { readonly value: number };
  /**
   * Folds the amounts of the last queue, which are numbered field by field, from one of them on. Returns the number of
   * the first that its state cannot take, or -1.
   */
  fold(turns: number, folds: number, from: number): number;
  /** Gives one float of a pair of a key of the last queue. Once the second is taken, the pair is empty. */
  takePair(turn: number, pair: number, second: boolean): number;
  /**
   * Replaces a block of settled records at a position with one whose values are FOLDED, and returns its size. Each value
   * begins with the note that follows the block. It works behind them, in as much room as the new block and a value take.
   */
  encodeFolded(position: number, size: number, pairs: number, noteBytes: number): number;
}

interface RepeatKernels {
  /** Gives the slots at an address a size, which is a power of two, and empties them. */
  forgetKeys(slots: number, slotBytes: number): void;
  /** For the key between two positions. Unless it is a repeat, its record must be added at the first position. */
  isRepeat(position: number, keyAt: number, keyEnd: number): number;
}

interface MergeKernels {
  /** Gives a source its next block, by addresses. An empty one ends it. */
  setBlock(source: number, start: number, end: number): void;
  beginMerge(sources: number): void;
  /** Merges to a block at an address until it is full or a source has run dry, and returns its size. */
  mergeSome(block: number): number;
  /** The source that needs `setBlock` and then `replay`, or -1. */
  drySource(): number;
  replay(): void;
}

interface LineKernels {
  /** Lines are written from this address on. */
  resetLines(at: number): void;
  /** Returns 0, and adds nothing, for a pair that must be decoded. */
  addPair(record: number): number;
  /** Adds whole groups of at most `most` pairs, but not the block's last. Returns the address of the first that is left. */
  addSmallGroups(start: number, blockEnd: number, most: number): number;
  /** The same for groups of the states of `sum()` or `count()`, with one line for each group. */
  addSmallSums(start: number, blockEnd: number, most: number): number;
  /** How many groups that took. */
  groupCount(): number;
  recordCount(): number;
  /** Since `resetLines`. */
  lineCount(): number;
  linesEnd(): number;
}

/** These take addresses. A separator is `width` bytes, and a line ends in LF, CRLF, CR or the end of the text. */
interface LinePairKernels {
  /** Gives each line LF for its end, in place, and returns the new end of the text. */
  endLinesWithLf(start: number, end: number): number;
  /** Writes a record for each line, whose key ends at the separator number `fields`. Returns the end of the block. */
  splitLines(start: number, end: number, block: number, separator: number, width: number, fields: number): number;
  /** Writes a line for each such record, and returns the end of the text. */
  joinPairs(start: number, end: number, text: number, separator: number, width: number): number;
  /** Passes over groups of at most `most` records, but not the block's last. Returns the first that is left. */
  passSmallGroups(start: number, end: number, most: number): number;
  stoppedGroupEnd(): number;
  stoppedGroupSize(): number;
  groupsPassed(): number;
  /** How many lines or records the last of these calls went through. */
  linesPassed(): number;
}

export type Kernels = SortBufferKernels &
  TableKernels &
  FoldKernels &
  RepeatKernels &
  MergeKernels &
  LineKernels &
  LinePairKernels;

/** More than the kernels' own data. */
const RESERVED_BYTES = MB;
/** Kernels work 16 bytes at a time, and may pass the end of what they read or write. */
const SLACK_BYTES = 32;

/** The code of `assembly/` with a memory of its own. */
export class Workspace {
  readonly kernels: Kernels;
  private readonly memory: Memory;
  private readonly start: number;
  private free: number;

  /** The memory grows past `bytes` when it must, but that makes V8 compile all code on typed arrays again. */
  constructor(bytes: number) {
    const { kernels, memory } = instantiate<Kernels & { FREE: { value: number } }>(WASM_BASE64, RESERVED_BYTES + bytes);
    this.memory = memory;
    this.kernels = kernels;
    this.start = aligned(kernels.FREE.value);
    this.free = this.start;
  }

  /** Returns an address. */
  allocate(size: number): number {
    const at = this.free;
    this.free = aligned(at + size + SLACK_BYTES);
    return at;
  }

  freeAll(): void {
    this.free = this.start;
  }

  /** If the memory has to grow to hold these bytes, all earlier views of it become empty. */
  view(at: number, size: number): Buffer {
    const missing = Math.max(this.free, at + size + SLACK_BYTES) - this.memory.buffer.byteLength;
    if (missing > 0) this.memory.grow(Math.ceil(missing / PAGE_BYTES));
    return Buffer.from(this.memory.buffer, at, size);
  }
}

/** To a cache line. */
function aligned(address: number): number {
  return Math.ceil(address / 64) * 64;
}
