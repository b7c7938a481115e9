import type { Key } from "../../api/key.ts";
import type { Blocks } from "../codec/records.ts";

/** Takes a map's pairs into the sort buffer, between one spill and the next. */
export interface Collector {
  /** Whether it folds the pairs of a key as they come. */
  readonly combines: boolean;
  /** Returns whether it is time to spill. A pair that throws leaves no trace. */
  add(key: Key, value: unknown): boolean;
  /** Puts whatever is pending in the buffer, ahead of its sorting. */
  finish(): Collected;
  /** One partition, combined, once the buffer has been sorted. */
  blocks(partition: number): Blocks;
  clear(): void;
}

export interface Collected {
  readonly pairs: number;
  /** Of the keys and values as emitted. */
  readonly pairBytes: number;
  /** About what the blocks will take. */
  readonly bytes: number;
}
