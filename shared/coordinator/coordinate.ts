import { createHash } from "node:crypto";
import { RunError } from "../base/errors.ts";
import type { Host } from "../host/host.ts";
import { startMeter } from "../host/meter.ts";
import type { Commit } from "../ledger/commit.ts";
import { writeLines } from "../ledger/json-lines.ts";
import { newAttemptId, taskName } from "../ledger/names.ts";
import type { Plan, StagePlan } from "../ledger/plan.ts";
import { RunLedger } from "../ledger/run-ledger.ts";
import type { Usage } from "../ledger/usage.ts";
import { NO_USAGE, totalUsage } from "../ledger/usage.ts";
import { WORK_VERSION } from "../ledger/versions.ts";
import type { TaskRef, Wave } from "../ledger/wave.ts";
import { decideOutcome } from "./decide-outcome.ts";
import { type Pause, publish } from "./output/publish.ts";
import { type Work, workLeft } from "./work-left.ts";
import { writePlan } from "./write-plan.ts";

export type Step = Wave | Pause | { readonly phase: "done" };

/** Each turn of the loop passes through Coordinate, a Choice and a Map. The meter counts the first. */
const TURN: Usage = { ...NO_USAGE, transitions: 2 };

/**
 * Reads a run's records and answers with the next wave of tasks, or finishes the run. It keeps no state, so it may
 * crash or run twice. `previousWave` is the id of the wave that has just ended; without it, a failed run resumes.
 * Throws `RunError` when the run has failed.
 */
export async function coordinate(host: Host, run: string, previousWave?: string): Promise<Step> {
  const ledger = new RunLedger(host.store, run);
  let outcome = await ledger.outcome.get();
  if (!outcome) {
    try {
      const wave = await nextWave(host, ledger, previousWave);
      if (wave) return wave;
    } catch (error) {
      // Another coordinator may have finished the run meanwhile, and removed what this one was reading.
      if (!(await ledger.outcome.get())) throw error;
    }
    outcome = await ledger.outcome.need();
  }
  return (await publish(host, ledger, outcome)) ?? { phase: "done" };
}

/** With no work left, it records the outcome instead. */
async function nextWave(
  host: Host,
  ledger: RunLedger,
  previousWave?: string,
  outdated?: Plan,
): Promise<Wave | undefined> {
  const meter = startMeter(host);
  const [stored, progress, commits] = await Promise.all([ledger.plan.get(), ledger.progress.get(), ledger.commits()]);
  const plan = stored ?? (await writePlan(host, ledger, outdated));
  if (plan.workVersion !== WORK_VERSION) return nextWave(host, refuseLater(ledger, plan).redone(), previousWave, plan);
  const usage = (): Usage => totalUsage([progress?.usage ?? NO_USAGE, meter(), TURN]);
  if (previousWave) await throwTaskFailure(ledger, previousWave, commits);
  refuseBadRecords(plan, commits);

  const work = await workLeft({ host, ledger, plan, commits });
  if (!work) {
    await decideOutcome(host, ledger, plan, commits, usage());
    return undefined;
  }
  const digest = createHash("sha256").update(work.tasks.map(taskName).join()).digest("hex").slice(0, 12);
  const tasksId = `${work.stage}-${work.phase}-${digest}`;
  if (previousWave?.startsWith(`${tasksId}.`)) {
    throw new RunError(
      `None of the ${work.tasks.length} ${work.phase} tasks that were left has finished, and none has said why. See the logs, then resume the run.`,
    );
  }
  const wave = await writeWave(ledger, plan, `${tasksId}.${newAttemptId()}`, work);
  const stages = plan.stages.length;
  await ledger.progress.put({
    wave,
    work: ledger.work,
    stages,
    total: work.total,
    startedAt: Date.now(),
    usage: usage(),
  });
  return wave;
}

function refuseLater(ledger: RunLedger, { workVersion = 1 }: Plan): RunLedger {
  if (workVersion < WORK_VERSION) return ledger;
  throw new RunError("A later version of Fanfold began this run. Upgrade Fanfold, or start a new run.");
}

async function writeWave(ledger: RunLedger, plan: Plan, id: string, work: Work): Promise<Wave> {
  const { store, run } = ledger;
  const { phase, stage } = work;
  const specs = await writeLines(store, ledger.newList(stage, "specs"), work.specs);
  const folder = ledger.work === run ? {} : { work: ledger.work };
  const refs = specs.map(
    (spec, index): TaskRef => ({ run, ...folder, wave: id, task: taskName(work.tasks[index]!), spec }),
  );
  const tasks = ledger.waveTasks(id);
  await store.put(tasks, Buffer.from(JSON.stringify(refs)));
  const { maxConcurrency } = (plan.stages[stage] as StagePlan).settings;
  return { id, phase, stage, tasks, count: refs.length, maxConcurrency };
}

/** A failure counts only if no other attempt of that task has committed. */
async function throwTaskFailure(ledger: RunLedger, wave: string, commits: Map<string, Commit>): Promise<void> {
  const task = (await ledger.failedTasks(wave)).find((failed) => !commits.has(failed));
  if (!task) return;
  const { message, ...place } = await ledger.taskFailure(wave, task).need();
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
