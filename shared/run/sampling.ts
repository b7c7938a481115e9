import pMap from "p-map";
import { KB } from "../api/limits.ts";
import { chooseBoundaries } from "../shuffle/range.ts";
import type { StagePlan } from "./plan.ts";
import { FAN_OUT, JsonRecord, type RunRecords } from "./records.ts";
import type { Commit } from "./task-spec.ts";

/** Encoded keys in base64, each with the number of pairs that it stands for. */
export interface Samples {
  readonly keys: readonly (readonly [string, number])[];
}

/** With this many to a partition, the largest of a thousand is still within about 1.2 times the mean. */
const SAMPLES_PER_PARTITION = 400;
const MIN_SAMPLES = 10_000;

/** A boundary need not be a whole key. */
export const SAMPLED_KEY_BYTES = KB;

export function sampleStride(textBytes: number, reducers: number): number {
  return textBytes / Math.max(MIN_SAMPLES, SAMPLES_PER_PARTITION * reducers);
}

/** A number in [0, 1) that looks random but follows from a position in the input, so no split size changes a draw. */
export function lot(position: number): number {
  let hash = (position | 0) ^ Math.imul(Math.floor(position / 2 ** 32) + 1, 0x9e3779b1);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) / 2 ** 32;
}

export async function writeBoundaries(
  records: RunRecords,
  stage: number,
  { reducers, combines }: StagePlan,
  commits: readonly Commit[],
): Promise<void> {
  if (await records.boundaries(stage).get()) return;
  const read = (commit: Commit): Promise<Samples> =>
    new JsonRecord<Samples>(records.store, commit.samples as string).need();
  const weights = new Map<string, number>();
  for (const { keys } of await pMap(commits, read, { concurrency: FAN_OUT })) {
    // After combining, a key is about one record however often it was emitted.
    for (const [key, weight] of keys) weights.set(key, combines ? 1 : (weights.get(key) ?? 0) + weight);
  }
  const samples = [...weights].map(([key, weight]) => ({ key: Buffer.from(key, "base64"), weight }));
  const keys = chooseBoundaries(samples, reducers).map((key) => key.toString("base64"));
  await records.boundaries(stage).claim({ keys });
}
