import { createHash } from "node:crypto";
import { RunError } from "../api/errors.ts";
import type { Usage } from "./cost.ts";
import { decideOutcome, publish } from "./finish.ts";
import type { Host } from "./host.ts";
import { writeLines } from "./json-lines.ts";
import { NO_USAGE, startMeter, totalUsage } from "./meter.ts";
import { newAttemptId } from "./names.ts";
import { type Plan, type StagePlan, writePlan } from "./plan.ts";
import { RunRecords, WORK_VERSION } from "./records.ts";
import type { Commit, TaskRef, Wave } from "./task-spec.ts";
import { type Work, workLeft } from "./work-left.ts";

export type Step = Wave | { readonly phase: "done" };

/** Each turn of the loop passes through Coordinate, a Choice and a Map. The meter counts the first. */
const TURN: Usage = { ...NO_USAGE, transitions: 2 };

/**
 * Reads a run's records and answers with the next wave of tasks, or finishes the run. It keeps no state, so it may
 * crash or run twice. `previousWave` is the id of the wave that has just ended; without it, a failed run resumes.
 * Throws `RunError` when the run has failed.
 */
export async function coordinate(host: Host, run: string, previousWave?: string): Promise<Step> {
  const records = new RunRecords(host.store, run);
  let outcome = await records.outcome.get();
  if (!outcome) {
    try {
      const wave = await nextWave(host, records, previousWave);
      if (wave) return wave;
    } catch (error) {
      // Another coordinator may have finished the run meanwhile, and removed what this one was reading.
      if (!(await records.outcome.get())) throw error;
    }
    outcome = await records.outcome.need();
  }
  await publish(host, records, outcome);
  return { phase: "done" };
}

/** With no work left, it records the outcome instead. */
async function nextWave(
  host: Host,
  records: RunRecords,
  previousWave?: string,
  outdated?: Plan,
): Promise<Wave | undefined> {
  const meter = startMeter(host);
  const [stored, progress, commits] = await Promise.all([
    records.plan.get(),
    records.progress.get(),
    records.commits(),
  ]);
  const plan = stored ?? (await writePlan(host, records, outdated));
  if (plan.workVersion !== WORK_VERSION) return nextWave(host, refuseLater(records, plan).redone(), previousWave, plan);
  const usage = (): Usage => totalUsage([progress?.usage ?? NO_USAGE, meter(), TURN]);
  if (previousWave) await throwTaskFailure(records, previousWave, commits);
  refuseBadRecords(plan, commits);

  const work = await workLeft({ host, records, plan, commits });
  if (!work) {
    await decideOutcome(host, records, plan, commits, usage());
    return undefined;
  }
  const digest = createHash("sha256").update(work.tasks.join()).digest("hex").slice(0, 12);
  const tasksId = `${work.stage}-${work.phase}-${digest}`;
  if (previousWave?.startsWith(`${tasksId}.`)) {
    throw new RunError(
      `None of the ${work.tasks.length} ${work.phase} tasks that were left has finished, and none has said why. See the logs, then resume the run.`,
    );
  }
  const wave = await writeWave(records, plan, `${tasksId}.${newAttemptId()}`, work);
  const stages = plan.stages.length;
  await records.progress.put({
    wave,
    work: records.work,
    stages,
    total: work.total,
    startedAt: Date.now(),
    usage: usage(),
  });
  return wave;
}

function refuseLater(records: RunRecords, { workVersion = 1 }: Plan): RunRecords {
  if (workVersion < WORK_VERSION) return records;
  throw new RunError("A later version of Fanfold began this run. Upgrade Fanfold, or start a new run.");
}

async function writeWave(records: RunRecords, plan: Plan, id: string, work: Work): Promise<Wave> {
  const { store, run } = records;
  const { phase, stage } = work;
  const specs = await writeLines(store, `${records.data(stage)}/specs.${newAttemptId()}`, work.specs);
  const folder = records.work === run ? {} : { work: records.work };
  const refs = specs.map(
    (spec, index): TaskRef => ({ run, ...folder, wave: id, task: work.tasks[index] as string, spec }),
  );
  const tasks = `${records.work}/waves/${id}/tasks.json`;
  await store.put(tasks, Buffer.from(JSON.stringify(refs)));
  const { maxConcurrency } = (plan.stages[stage] as StagePlan).settings;
  return { id, phase, stage, tasks, count: refs.length, maxConcurrency };
}

/** A failure counts only if no other attempt of that task has committed. */
async function throwTaskFailure(records: RunRecords, wave: string, commits: Map<string, Commit>): Promise<void> {
  const task = (await records.failedTasks(wave)).find((failed) => !commits.has(failed));
  if (!task) return;
  const { message, ...place } = await records.taskFailure(wave, task).need();
  throw new RunError(message, { ...place, task });
}

/** Each task knows only its own bad records. The limit is for the whole run. */
function refuseBadRecords(plan: Plan, commits: Map<string, Commit>): void {
  const bad = [...commits.values()].filter((commit) => commit.counters.badRecords > 0);
  const count = bad.reduce((total, commit) => total + commit.counters.badRecords, 0);
  if (count <= plan.maxBadRecords) return;
  throw new RunError(
    `The run has ${count} bad records, and maxBadRecords allows ${plan.maxBadRecords}. The first: ${bad[0]?.firstBadRecord}`,
  );
}
