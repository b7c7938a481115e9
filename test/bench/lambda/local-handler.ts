import { tmpdir } from "node:os";
import { loadJob } from "../../../shared/run/load-job.ts";
import { runTask } from "../../../shared/run/task.ts";
import type { TaskRef } from "../../../shared/run/task-spec.ts";
import { FileStore } from "../../../shared/store/file-store.ts";

const job = loadJob(`${process.env.LAMBDA_TASK_ROOT}/jobs/job.cjs`);

/** The task function with files in place of S3: what a task would take if the network cost nothing. */
export function handler(ref: TaskRef): Promise<void> {
  return runTask({ store: new FileStore(), loadJob: async () => job, tempDir: tmpdir() }, ref);
}
