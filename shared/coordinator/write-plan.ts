import type { Job } from "../api/job.ts";
import type { Host } from "../host/host.ts";
import { writeLines } from "../ledger/json-lines.ts";
import type { Plan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import { WORK_VERSION } from "../ledger/versions.ts";
import { withHints } from "../planner/hints.ts";
import { layOut, needsScan } from "../planner/layout.ts";
import { totalSize } from "../planner/splits.ts";
import { inputReaders, stagesOf } from "../planner/stages.ts";
import { checkOutputSettings, inspectOutput } from "./output/inspect-output.ts";

/** `outdated` is the plan that an earlier version made for the run. */
export async function writePlan(host: Host, ledger: RunLedger, outdated?: Plan): Promise<Plan> {
  const startedAt = Date.now();
  const request = await ledger.request.need();
  const { job, hash } = await host.loadJob(request.job);
  checkOutputSettings(request, job.output);
  const { files, splits, ...layout } = await layOut(host.store, job, request, host.heldInput);
  const replaced = await inspectOutput(ledger, request, [...files, ...layout.side], host.hasEnded);
  const path = ledger.newList(0, "splits");
  const readers = await inputReaders(stagesOf(job)[0] as Job);
  const lines = await writeLines(host.store, path, await withHints(host.store, readers, splits));
  return ledger.plan.claim({
    ...layout,
    workVersion: WORK_VERSION,
    request,
    jobHash: hash,
    replaces: outdated ? outdated.replaces : replaced?.run,
    startedAt,
    input: { files: files.length, bytes: totalSize(files) },
    splits: { path, start: 0, end: lines.at(-1)?.end ?? 0 },
    splitCount: splits.length,
    scanCount: splits.filter((split) => needsScan(split, layout.scanned)).length,
    maxBadRecords: Math.max(...layout.stages.map((stage) => stage.settings.maxBadRecords)),
  });
}
