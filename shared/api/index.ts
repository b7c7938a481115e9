export { type Format, text } from "./formats.ts";
export { defineJob } from "./define-job.ts";
export { type Context, type Emit, from, type Job, type Key } from "./job.ts";
export type { JobSettings } from "./settings.ts";
