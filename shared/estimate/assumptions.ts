import { DEFAULT_MEMORY_MB } from "../base/lambda-memory.ts";
import { MB } from "../base/units.ts";

/** What a plan cannot know. `docs/tuning.md` says where each comes from. */
export const ASSUMPTIONS = {
  memoryMb: DEFAULT_MEMORY_MB,
  /** Input that a map which combines works through in a second of CPU. */
  cpuBytesPerSecond: 25 * MB,
  /** The same for a map that shuffles all of its input, and for a reducer. Both include their transfers. */
  sortingBytesPerSecond: 65 * MB,
  reducingBytesPerSecond: 105 * MB,
  /** The same for a dataset's rows from Parquet or an earlier stage, by the decoded size of the fields in use. */
  rowBytesPerSecond: 450 * MB,
  /** For downloads and uploads together. */
  networkBytesPerSecond: 78e6,
  /** The link stands still for this share of a task's CPU time, as while it sorts. */
  unoverlappedShare: 0.5,
  requestSeconds: 0.03,
  /** What S3 promises for one prefix. */
  readsPerSecond: 5500,
  writesPerSecond: 3500,
  /** From a task's dispatch to its first request. */
  startSeconds: 1,
  dispatchesPerSecond: 100,
  /** A stage's output over its input, with a combiner. Without one they are taken as equal. */
  combinedShare: 0.05,
};

export type Assumptions = typeof ASSUMPTIONS;

/** What a job's own code took on a sample, for one phase of one stage. */
export interface Measurement {
  readonly stage: number;
  /** Of a dataset, whose stages are numbered otherwise for a sample: the id of the stage's first step. */
  readonly step?: number;
  readonly phase: "map" | "reduce";
  /** Scaled up to the whole input, and added up over the phase's tasks. */
  readonly seconds: number;
  /** For each task beside that, as for `setup`. */
  readonly secondsPerTask: number;
}
