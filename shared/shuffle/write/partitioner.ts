import type { Key } from "../../api/key.ts";
import { compareBytes, Span } from "../codec/bytes.ts";
import { describeKey } from "../codec/key-reader.ts";
import type { Shuffle } from "../shuffle.ts";
import type { SortBuffer } from "./sort-buffer.ts";

/** Chooses a pair's partition. The group key is encoded in the sort buffer from `start` to `end`. */
export type Partitioner = (start: number, end: number, key: Key, value: unknown) => number;

/** Whether a key's hash gives its partition. */
export function isHashed({ job: { partition }, reducers }: Shuffle): boolean {
  return typeof partition !== "function" && (partition !== "range" || reducers === 1);
}

export function partitionerOf({ job, reducers, boundaries = [] }: Shuffle, buffer: SortBuffer): Partitioner {
  const { partition } = job;
  if (typeof partition === "function") {
    return (_start, _end, key, value) => {
      const given = partition(key, value, reducers);
      const chosen = typeof given === "bigint" ? Number(given) : given;
      if (Number.isInteger(chosen) && chosen >= 0 && chosen < reducers) return chosen;
      throw new Error(
        `partition sent the key ${describeKey(key)} to partition ${describeKey(chosen)}, but with ${reducers} ` +
          `reducers it must return a whole number from 0 to ${reducers - 1}. Change the function or the reducers.`,
      );
    };
  }
  if (reducers === 1) return () => 0;
  if (partition !== "range") return (start, end) => buffer.kernels.hashPartition(start, end, reducers);
  return byRange(
    buffer.records,
    boundaries.map((boundary) => new Span(boundary)),
  );
}

function byRange(span: Span, boundaries: readonly Span[]): Partitioner {
  return (start, end) => {
    let low = 0;
    for (let high = boundaries.length; low < high; ) {
      const middle = (low + high) >> 1;
      const boundary = boundaries[middle]!;
      if (compareBytes(span, start, end, boundary, 0, boundary.bytes.length) < 0) high = middle;
      else low = middle + 1;
    }
    return low;
  };
}
