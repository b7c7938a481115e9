import type { Job } from "../../api/job.ts";
import type { Key } from "../../api/key.ts";
import { Span } from "../codec/bytes.ts";
import { KeyWriter } from "../codec/key-writer.ts";

export interface SampledKey {
  readonly key: Buffer;
  readonly weight: number;
}

const scratch = Span.allocate(1024);

/** The part of a key that partitioning looks at, as bytes that sort in the job's order. */
export function encodeGroupKey(job: Pick<Job, "order" | "groupBy">, key: unknown): Buffer {
  const writer = new KeyWriter(job);
  scratch.at = 0;
  writer.write(scratch, key as Key);
  return Buffer.from(scratch.bytes.subarray(0, writer.groupEnd));
}

/**
 * The first key of each partition but the first, such that the largest partition is as small as can be. A key too
 * heavy to share has a partition to itself, and the others are still balanced among themselves.
 */
export function chooseBoundaries(samples: readonly SampledKey[], reducers: number): Buffer[] {
  const keys: { key: Buffer; weight: number }[] = [];
  for (const { key, weight } of samples.toSorted((a, b) => a.key.compare(b.key))) {
    const last = keys.at(-1);
    if (last?.key.equals(key)) last.weight += weight;
    else keys.push({ key, weight });
  }
  let tooSmall = 0;
  let enough = 2 * keys.reduce((total, { weight }) => total + weight, 0);
  for (let step = 0; step < 50; step++) {
    const capacity = (tooSmall + enough) / 2;
    if (cut(keys, capacity).length < reducers) enough = capacity;
    else tooSmall = capacity;
  }
  return cut(keys, enough);
}

function cut(keys: readonly SampledKey[], capacity: number): Buffer[] {
  const boundaries: Buffer[] = [];
  let load = 0;
  for (const { key, weight } of keys) {
    if (load > 0 && load + weight > capacity) {
      boundaries.push(key);
      load = 0;
    }
    load += weight;
  }
  return boundaries;
}
