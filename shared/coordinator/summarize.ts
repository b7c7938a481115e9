import type { Commit } from "../ledger/commit.ts";
import { commitsOf, writtenBy } from "../ledger/commit.ts";
import { addUp, newCounters, noOddities } from "../ledger/counters.ts";
import { taskName } from "../ledger/names.ts";
import type { Plan, StagePlan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { StageSummary, Summary, TaskSummary } from "../ledger/summary.ts";
import { compareTasks } from "../ledger/task-id.ts";
import { NO_USAGE, totalUsage, type Usage } from "../ledger/usage.ts";
import { runClock } from "../ledger/waits.ts";
import { costOf } from "../planner/cost/prices.ts";
import { warningsOf } from "./warnings.ts";

const HOT_KEYS = 5;

/** `coordinator` is what the coordinator has used, if the run is paid for. */
export async function summarize(
  ledger: RunLedger,
  plan: Plan,
  commits: ReadonlyMap<string, Commit>,
  coordinator: Usage | undefined,
): Promise<Summary> {
  const [attempts, waits] = await Promise.all([ledger.attempts(), ledger.waits.get()]);
  const since = runClock(plan.startedAt, waits);
  const all = [...commits.values()].sort((a, b) => compareTasks(a.id, b.id));
  const tasks = all.map(({ id, attempt, startedAt, endedAt }): TaskSummary => {
    const others = (attempts.get(taskName(id)) ?? []).filter((other) => other !== attempt);
    const otherAttempts = others.map((other) => since(Number.parseInt(other, 10)));
    const times = { start: since(startedAt), end: since(endedAt), otherAttempts };
    return { id: taskName(id), stage: id.stage, phase: id.phase, ...times };
  });
  const stages = plan.stages.map((stage, index) => summarizeStage(stage, index, commits));
  const totals = addUp(
    newCounters(),
    stages.map((stage) => stage.counters),
  );
  // An attempt that died took its measurements with it: only its call is counted.
  const retries = tasks.reduce((total, task) => total + task.otherAttempts.length, 0);
  const lost = { ...NO_USAGE, invocations: retries, transitions: retries };
  const usage = coordinator && totalUsage([coordinator, lost, ...all.map((commit) => commit.usage)]);
  const { job, inputs, output, params = {} } = plan.request;
  return {
    run: ledger.id,
    job,
    inputs,
    output,
    params,
    startedAt: new Date(plan.startedAt).toISOString(),
    seconds: since(Date.now()),
    input: plan.input,
    counters: { ...totals, inputBytes: plan.input.bytes, outputRecords: stages.at(-1)?.counters.outputRecords ?? 0 },
    userCounters: addUp(
      {},
      all.map((commit) => commit.userCounters),
    ),
    warnings: stages.flatMap(({ counters }, stage) => {
      const own = [...commitsOf(commits, stage, "map"), ...commitsOf(commits, stage, "reduce")];
      const oddities = addUp(
        noOddities(),
        own.map((commit) => commit.oddities),
      );
      return warningsOf(oddities, counters.outputRecords).map((text) =>
        stages.length > 1 ? `Stage ${stage + 1}: ${text}` : text,
      );
    }),
    cost: usage && { dollars: costOf(usage).dollars, ...usage },
    stages,
    files: all
      .flatMap((commit) => writtenBy(commit).files ?? [])
      .map(({ name, bytes, records }) => ({ name, bytes, records })),
    tasks,
  };
}

function summarizeStage(plan: StagePlan, stage: number, commits: ReadonlyMap<string, Commit>): StageSummary {
  const maps = commitsOf(commits, stage, "map");
  const reduces = commitsOf(commits, stage, "reduce");
  const counters = addUp(
    newCounters(),
    [...maps, ...reduces].map((commit) => commit.counters),
  );
  const partitions = reduces.map((reduce, partition) => ({
    bytes: maps.reduce((total, map) => total + (map.segments?.sizes[partition] ?? 0), 0),
    records: reduce.counters.reduceInputRecords,
  }));
  const largest = Math.max(0, ...partitions.map((partition) => partition.records));
  const hotKeys = reduces.flatMap((reduce) => reduce.hotKeys).sort((a, b) => b.records - a.records);
  return {
    settings: plan.settings,
    combines: plan.combines,
    counters,
    partitions,
    skew: largest === 0 ? 1 : Number(((largest * partitions.length) / counters.reduceInputRecords).toFixed(2)),
    hotKeys: hotKeys.slice(0, HOT_KEYS),
  };
}
