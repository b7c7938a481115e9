import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { RunError } from "../api/errors.ts";
import type { SplitPiece } from "../input/splits.ts";
import { Attempt, isDiskFull } from "./attempt.ts";
import { failureOf, recordTaskFailure } from "./fail.ts";
import type { Host } from "./host.ts";
import { readLine } from "./json-lines.ts";
import { runMap } from "./map-task.ts";
import { startMeter } from "./meter.ts";
import { newAttemptId } from "./names.ts";
import { plannedJob } from "./plan.ts";
import { RunRecords, WORK_VERSION } from "./records.ts";
import { runReduce } from "./reduce-task.ts";
import { runSample } from "./sample-task.ts";
import { inputReaders } from "./stages.ts";
import type { Commit, TaskRef, TaskResult, TaskSpec } from "./task-spec.ts";

/**
 * Makes one attempt at a task, and commits it unless another attempt has. A `RunError` is recorded for the
 * coordinator and must not be retried; any other error may pass, and the driver tries again.
 */
export async function runTask(host: Host, ref: TaskRef): Promise<void> {
  const records = new RunRecords(host.store, ref.run, ref.work);
  if (await records.commit(ref.task).get()) return;
  try {
    const tempDir = mkdtempSync(join(host.tempDir, "task-"));
    await attemptTask(host, records, ref, tempDir).finally(() => rmSync(tempDir, { recursive: true }));
  } catch (thrown) {
    // A late attempt finds its input removed. That is no failure.
    if (await records.commit(ref.task).get()) return;
    const error = isDiskFull(thrown) ? diskFull(host, thrown) : thrown;
    if (error instanceof RunError) await recordTaskFailure(host.store, ref, failureOf(error));
    throw error;
  }
}

async function attemptTask(host: Host, records: RunRecords, ref: TaskRef, tempDir: string): Promise<void> {
  const { task } = ref;
  const meter = startMeter(host);
  const startedAt = Date.now();
  const id = newAttemptId();
  const [plan, spec] = await Promise.all([
    records.plan.need(),
    readLine<TaskSpec>(host.store, ref.spec),
    records.markAttempt(task, id),
  ]);
  // The stack was upgraded while an earlier version's wave was going. The coordinator will plan the run again.
  if (plan.workVersion !== WORK_VERSION) return;
  const loaded = await plannedJob(host, plan);
  const attempt = new Attempt({ host, records, plan, loaded, stage: spec.stage, task, id, tempDir });

  let result: TaskResult;
  try {
    result = { ...(await runPhase(attempt, spec)), ...(await attempt.finish()) };
  } catch (error) {
    await attempt.abort();
    throw error;
  } finally {
    attempt.calls.close();
  }
  // From here on a failure aborts nothing: the commit may have been written though its reply was lost.
  const commit: Commit = {
    ...result,
    task,
    attempt: id,
    startedAt,
    endedAt: Date.now(),
    counters: attempt.counters,
    oddities: attempt.oddities,
    userCounters: Object.fromEntries(attempt.context.userCounters),
    firstBadRecord: attempt.badRecords.first,
    usage: meter(),
  };
  const winner = await records.commit(task).claim(commit);
  if (winner.attempt !== id) await attempt.abort();
}

async function runPhase(attempt: Attempt, spec: TaskSpec): Promise<TaskResult> {
  switch (spec.phase) {
    case "scan": {
      const piece = spec.split[0] as SplitPiece;
      return { states: await (await inputReaders(attempt.job)).get(piece.input)?.scan?.(attempt.store, piece) };
    }
    case "sample":
      return runSample(attempt, spec);
    case "map":
      return runMap(attempt, spec);
    case "reduce":
      return runReduce(attempt, spec);
  }
}

function diskFull(host: Host, cause: unknown): RunError {
  const remedy = "Give it more room, or need less: a smaller splitSize, more reducers, a combiner or compressShuffle.";
  return new RunError(`The disk that holds ${host.tempDir} is full. ${remedy}`, {}, cause);
}
