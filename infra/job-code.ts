import { relative } from "node:path";
import { jobDigest } from "../shared/drivers/bundler/job-digest.ts";

/** The stack's `JobCode` output, by which `submit` and `doctor` tell that a job's file has changed since. */
export function describeJobs(jobs: Readonly<Record<string, string>>): string {
  const entries = Object.entries(jobs).map(([name, file]) => [
    name,
    { file: relative(".", file), digest: jobDigest(file) },
  ]);
  return JSON.stringify(Object.fromEntries(entries));
}
