import type { Key } from "../api/job.ts";
import { compareBytes, Span } from "./bytes.ts";
import { describeKey, maskOf } from "./key-reader.ts";
import { ESCAPE, Tag } from "./keys.ts";
import type { Shuffle } from "./shuffle.ts";

/** Chooses a pair's partition. The group key is encoded in `span` from `start` to `end`. */
export type Partitioner = (span: Span, start: number, end: number, key: Key, value: unknown) => number;

export function partitionerOf({ job, reducers, boundaries = [] }: Shuffle): Partitioner {
  const { partition } = job;
  if (typeof partition === "function") {
    return (_span, _start, _end, key, value) => {
      const chosen = partition(key, value, reducers);
      if (Number.isInteger(chosen) && chosen >= 0 && chosen < reducers) return chosen;
      throw new Error(
        `partition sent the key ${describeKey(key)} to partition ${describeKey(chosen)}, but with ${reducers} ` +
          `reducers it must return a whole number from 0 to ${reducers - 1}. Change the function or the reducers.`,
      );
    };
  }
  if (reducers === 1) return () => 0;
  if (partition === "range") return byRange(boundaries.map((boundary) => new Span(boundary)));
  return ({ bytes }, start, end) => (hashKey(bytes, start, end) & 0x7fffffff) % reducers;
}

function byRange(boundaries: readonly Span[]): Partitioner {
  return (span, start, end) => {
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

function hashKey(bytes: Buffer, start: number, end: number): number {
  const mask = maskOf(bytes[start]!);
  let hash = 1;
  if ((bytes[start]! ^ mask) === Tag.string) {
    // Hadoop's Text.hashCode, over signed UTF-8 bytes.
    for (let at = start + 1; at < end - 1; at++) {
      let byte = bytes[at]! ^ mask;
      if (byte === ESCAPE) byte = (bytes[++at]! ^ mask) - 1;
      hash = (Math.imul(hash, 31) + ((byte << 24) >> 24)) | 0;
    }
    return hash;
  }
  // The bytes of numbers are too regular for that hash: their low bits are all alike.
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  return scramble(hash);
}

/** Makes every bit depend on every other (the last step of MurmurHash3). */
function scramble(hash: number): number {
  const once = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}
