import type { Job } from "../api/job.ts";
import { validateJob } from "../api/validate-job.ts";
import type { Host } from "../host/host.ts";
import { plannedJob } from "../host/planned-job.ts";
import type { LineRange } from "../ledger/json-lines.ts";
import { writeLines } from "../ledger/json-lines.ts";
import type { Plan, PlannedStage } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { Seal } from "../ledger/seal.ts";
import { WORK_VERSION } from "../ledger/versions.ts";
import { withHints } from "../planner/hints.ts";
import type { StageLayout } from "../planner/layout.ts";
import { layOut, layOutStage, needsScan, planStage } from "../planner/layout.ts";
import { totalSize } from "../planner/splits.ts";
import { inputReaders, stagesOf } from "../planner/stages.ts";
import { checkOutputSettings, inspectOutput } from "./output/inspect-output.ts";

/** `outdated` is the plan that an earlier version made for the run. */
export async function writePlan(host: Host, ledger: RunLedger, outdated?: Plan): Promise<Plan> {
  const startedAt = Date.now();
  const request = await ledger.request.need();
  const { job, hash } = await host.loadJob(request.job);
  checkOutputSettings(request, validateJob(job).output);
  const layout = await layOut(host.store, job, request, host.heldInput);
  const { files, side, planFor } = layout;
  const replaced = await inspectOutput(ledger, request, layout.listed, host.hasEnded);
  const splits = await withHints(host.store, await inputReaders(stagesOf(job)[0] as Job), layout.splits);
  return ledger.plan.claim({
    workVersion: WORK_VERSION,
    request,
    jobHash: hash,
    replaces: outdated ? outdated.replaces : replaced?.run,
    startedAt,
    input: { files: files.length, bytes: totalSize(files) },
    side,
    firstStage: await storeLists(ledger, 0, { ...layout, splits }),
    stageCount: planFor.length,
    maxBadRecords: Math.max(...planFor.map((plan) => plan(0).settings.maxBadRecords)),
  });
}

/** Plans a later stage from the real size of what the one before it wrote. */
export async function writeStagePlan(
  host: Host,
  ledger: RunLedger,
  plan: Plan,
  stage: number,
  before: Seal,
): Promise<PlannedStage> {
  const jobs = stagesOf((await plannedJob(host, plan)).job);
  const files = before.stageFiles.map((file) => ({ ...file, input: "" }));
  const stagePlan = planStage(jobs, stage, plan.request.settings, totalSize(files));
  const layout = layOutStage(stagePlan, files, await inputReaders(jobs[stage] as Job));
  return ledger.stagePlan(stage).claim(await storeLists(ledger, stage, layout));
}

async function storeLists(ledger: RunLedger, stage: number, layout: StageLayout): Promise<PlannedStage> {
  const { plan, splitSize, splits, scanned, samples } = layout;
  const store = async (name: "splits" | "samples", values: readonly unknown[]): Promise<LineRange> => {
    const path = ledger.newList(stage, name);
    return { path, start: 0, end: (await writeLines(ledger.store, path, values)).at(-1)?.end ?? 0 };
  };
  return {
    ...plan,
    splitSize,
    splits: await store("splits", splits),
    splitCount: splits.length,
    scanned,
    scanCount: splits.filter((split) => needsScan(split, scanned)).length,
    samples: samples && (await store("samples", samples)),
    sampleCount: plan.ranged ? (samples ?? splits).length : 0,
  };
}
