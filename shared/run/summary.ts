import type { Settings } from "../api/settings.ts";
import { costOf, type Usage } from "./cost.ts";
import { addUp, type Counters, newCounters } from "./counters.ts";
import { NO_USAGE, totalUsage } from "./meter.ts";
import type { Plan, StagePlan } from "./plan.ts";
import type { RunRecords } from "./records.ts";
import type { Commit, HotKey, Phase } from "./task-spec.ts";
import { noOddities, warningsOf } from "./warnings.ts";
import { commitsOf } from "./work-left.ts";

/** `_run.json`. Fields may be added, but none is ever removed or changed in meaning. */
export interface Summary {
  readonly run: string;
  readonly job: string;
  readonly inputs: readonly string[];
  readonly output: string;
  readonly params: Readonly<Record<string, string>>;
  /** ISO 8601. */
  readonly startedAt: string;
  readonly seconds: number;
  readonly input: { readonly files: number; readonly bytes: number };
  /** Added up over the stages, but for `inputBytes` (of the first) and `outputRecords` (of the last). */
  readonly counters: Counters;
  readonly userCounters: Readonly<Record<string, number>>;
  /** What may have changed the result without failing the run, in sentences. Absent from older summaries. */
  readonly warnings?: readonly string[];
  /** At list prices, from what was measured. Only a run on Lambda has one. */
  readonly cost?: Usage & { readonly dollars: number };
  /** Only a local run has one: its temporary folder, by which a later run can tell that it has ended. */
  readonly driver?: string;
  readonly stages: readonly StageSummary[];
  /** Every file that the run wrote, by its name below the output. */
  readonly files: readonly { readonly name: string; readonly bytes: number; readonly records: number }[];
  readonly tasks: readonly TaskSummary[];
}

export interface StageSummary {
  readonly settings: Settings;
  /** Whether the job has `combine` or `aggregate`. */
  readonly combines: boolean;
  readonly counters: Counters;
  readonly partitions: readonly { readonly bytes: number; readonly records: number }[];
  /** The records of the largest partition over the mean: 1 is even. */
  readonly skew: number;
  /** The keys that brought the most records to a reducer. */
  readonly hotKeys: readonly HotKey[];
}

/** Times are seconds since the run began. */
export interface TaskSummary {
  readonly id: string;
  readonly stage: number;
  readonly phase: Phase;
  readonly start: number;
  readonly end: number;
  /** When each attempt that did not count began. */
  readonly otherAttempts: readonly number[];
}

const PHASES: readonly Phase[] = ["scan", "sample", "map", "reduce"];
const HOT_KEYS = 5;

/** `coordinator` is what the coordinator has used, if the run is paid for. */
export async function summarize(
  records: RunRecords,
  plan: Plan,
  commits: ReadonlyMap<string, Commit>,
  coordinator: Usage | undefined,
): Promise<Summary> {
  const attempts = await records.attempts();
  const since = (time: number): number => (time - plan.startedAt) / 1000;
  const tasks = plan.stages.flatMap((_, stage) =>
    PHASES.flatMap((phase) =>
      commitsOf(commits, stage, phase).map(({ task, attempt, startedAt, endedAt }): TaskSummary => {
        const others = (attempts.get(task) ?? []).filter((other) => other !== attempt);
        const otherAttempts = others.map((other) => since(Number.parseInt(other, 10)));
        return { id: task, stage, phase, start: since(startedAt), end: since(endedAt), otherAttempts };
      }),
    ),
  );
  const all = tasks.map((task) => commits.get(task.id) as Commit);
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
    run: records.id,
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
        own.flatMap((commit) => commit.oddities ?? []),
      );
      return warningsOf(oddities, counters.outputRecords).map((text) =>
        stages.length > 1 ? `Stage ${stage + 1}: ${text}` : text,
      );
    }),
    cost: usage && { dollars: costOf(usage).dollars, ...usage },
    stages,
    files: all.flatMap((commit) => commit.files ?? []).map(({ name, bytes, records }) => ({ name, bytes, records })),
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
    bytes: maps.reduce((total, map) => total + (map.segments?.[partition] ?? 0), 0),
    records: reduce.counters.reduceInputRecords,
  }));
  const largest = Math.max(0, ...partitions.map((partition) => partition.records));
  const hotKeys = reduces.flatMap((reduce) => reduce.hotKeys ?? []).sort((a, b) => b.records - a.records);
  return {
    settings: plan.settings,
    combines: plan.combines,
    counters,
    partitions,
    skew: largest === 0 ? 1 : Number(((largest * partitions.length) / counters.reduceInputRecords).toFixed(2)),
    hotKeys: hotKeys.slice(0, HOT_KEYS),
  };
}
