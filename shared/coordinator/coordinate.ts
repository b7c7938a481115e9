import { createHash } from "node:crypto";
import { RunError } from "../base/errors.ts";
import type { Host } from "../host/host.ts";
import { startMeter } from "../host/meter.ts";
import { writeLines } from "../ledger/json-lines.ts";
import { newAttemptId, taskName } from "../ledger/names.ts";
import type { Plan } from "../ledger/plan.ts";
import { RunLedger } from "../ledger/run-ledger.ts";
import type { TaskSpec } from "../ledger/task-spec.ts";
import type { Usage } from "../ledger/usage.ts";
import { NO_USAGE, totalUsage } from "../ledger/usage.ts";
import { WORK_VERSION } from "../ledger/versions.ts";
import type { TaskRef, Wave } from "../ledger/wave.ts";
import { advance } from "./advance.ts";
import { decideOutcome } from "./decide-outcome.ts";
import type { Pause } from "./output/publish.ts";
import { publish } from "./output/publish.ts";
import type { StageState } from "./stage-state.ts";
import type { Work } from "./work-left.ts";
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
  const [stored, progress] = await Promise.all([ledger.plan.get(), ledger.progress.get()]);
  const plan = stored ?? (await writePlan(host, ledger, outdated));
  if (plan.workVersion !== WORK_VERSION) return nextWave(host, refuseLater(ledger, plan).redone(), previousWave, plan);
  const usage = (): Usage => totalUsage([progress?.usage ?? NO_USAGE, meter(), TURN]);

  const left = await advance(host, ledger, plan, previousWave);
  if (Array.isArray(left)) {
    await decideOutcome(host, ledger, plan, left, usage());
    return undefined;
  }
  const { state, work } = left;
  const digest = createHash("sha256").update(work.tasks.map(taskName).join()).digest("hex").slice(0, 12);
  const tasksId = `${state.index}-${work.phase}-${digest}`;
  if (previousWave?.startsWith(`${tasksId}.`)) {
    throw new RunError(
      `None of the ${work.tasks.length} ${work.phase} tasks that were left has finished, and none has said why. See the logs, then resume the run.`,
    );
  }
  const wave = await writeWave(state, `${tasksId}.${newAttemptId()}`, work);
  const stages = plan.stageCount;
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

async function writeWave({ ledger, index: stage, plan }: StageState, id: string, work: Work): Promise<Wave> {
  const { store, run } = ledger;
  const { phase } = work;
  const { settings, reducers, combines, ranged, divisible, splitSize } = plan;
  async function* withStage(): AsyncGenerator<TaskSpec> {
    for await (const spec of work.specs)
      yield { ...spec, stage: { settings, reducers, combines, ranged, divisible, splitSize } };
  }
  const specs = await writeLines(store, ledger.newList(stage, "specs"), withStage());
  const folder = ledger.work === run ? {} : { work: ledger.work };
  const refs = specs.map(
    (spec, index): TaskRef => ({ run, ...folder, wave: id, task: taskName(work.tasks[index]!), spec }),
  );
  const tasks = ledger.waveTasks(id);
  await store.put(tasks, Buffer.from(JSON.stringify(refs)));
  const { maxConcurrency } = settings;
  return { id, phase, stage, tasks, count: refs.length, maxConcurrency };
}
