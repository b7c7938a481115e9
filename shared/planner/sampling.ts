import { KB } from "../base/units.ts";

/** With this many to a partition, the largest of a thousand is still within about 1.2 times the mean. */
const SAMPLES_PER_PARTITION = 400;
const MIN_SAMPLES = 10_000;

/** A boundary need not be a whole key. */
export const SAMPLED_KEY_BYTES = KB;

export function sampleStride(textBytes: number, reducers: number): number {
  return textBytes / Math.max(MIN_SAMPLES, SAMPLES_PER_PARTITION * reducers);
}
