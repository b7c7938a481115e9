import type { Job } from "../../shared/api/job.ts";
import { coordinate } from "../../shared/run/coordinate.ts";
import type { Host } from "../../shared/run/host.ts";
import { RunRecords } from "../../shared/run/records.ts";
import type { RunRequest } from "../../shared/run/request.ts";
import { runTask } from "../../shared/run/task.ts";

/** The plainest driver: one task at a time, with no retries, on any store. */
export async function runInProcess(
  place: Omit<Host, "loadJob">,
  run: string,
  job: Job,
  request: Omit<RunRequest, "job">,
): Promise<void> {
  const host = { ...place, loadJob: async () => ({ job, hash: "" }) };
  await new RunRecords(host.store, run).submit({ job: "job", ...request });
  for (let step = await coordinate(host, run); step.phase !== "done"; step = await coordinate(host, run, step.id)) {
    for (const ref of JSON.parse(String(await host.store.get(step.tasks)))) await runTask(host, ref);
  }
}
