export { type Aggregator, count, distinct, max, mean, min, sum, top } from "./aggregators.ts";
export { defineJob } from "./define-job.ts";
export { csv, type Format, jsonl, optional, parquet, text } from "./formats.ts";
export { type Context, type Emit, from, type Job, type Key } from "./job.ts";
export type { JobSettings } from "./settings.ts";
