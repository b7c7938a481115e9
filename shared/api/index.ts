export type { Aggregator } from "./aggregator.ts";
export { count, distinct, max, mean, min, sum, top } from "./aggregators.ts";
export { defineJob } from "./define-job.ts";
export { csv, type Format, jsonl, optional, parquet, text } from "./formats.ts";
export { type Context, type Emit, from, type Job } from "./job.ts";
export type { Key } from "./key.ts";
export type { JobSettings } from "./settings.ts";
