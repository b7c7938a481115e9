import { MB } from "../../base/units.ts";
import type { StagePlan } from "../../ledger/plan.ts";
import type { Phase } from "../../ledger/task-id.ts";
import { totalUsage, type Usage } from "../../ledger/usage.ts";
import { uploadRequests } from "../../store/s3/part-sizes.ts";
import { needsScan, type RunLayout, textBytes } from "../layout.ts";
import { shuffleGroupSize } from "../shuffle-objects.ts";
import { defaultSplitSize } from "../splits.ts";
import { type Cost, costOf } from "./prices.ts";

/** What a plan cannot know. `docs/scale.md` says where each comes from. */
export const ASSUMPTIONS = {
  memoryMb: 2048,
  /** What one task works through in a second, waiting for the network aside. */
  cpuBytesPerSecond: 30 * MB,
  networkBytesPerSecond: 78e6,
  requestSeconds: 0.03,
  /** From a task's dispatch to its first request. */
  startSeconds: 1,
  dispatchesPerSecond: 100,
  /** A stage's output over its input, with a combiner. Without one they are taken as equal. */
  combinedShare: 0.05,
};

export type Assumptions = typeof ASSUMPTIONS;

export interface WaveEstimate {
  readonly stage: number;
  readonly phase: Phase;
  readonly tasks: number;
  readonly seconds: number;
  readonly usage: Usage;
}

/** A run on AWS with no retries, from a model. Nothing in it is measured. */
export interface Estimate {
  readonly waves: readonly WaveEstimate[];
  readonly seconds: number;
  readonly usage: Usage;
  readonly cost: Cost;
}

/** What one task does beside keeping its records. */
interface Load {
  readonly cpuBytes: number;
  readonly networkBytes: number;
  readonly reads: number;
  readonly writes: number;
}

interface PhaseLoad {
  readonly phase: Phase;
  readonly tasks: readonly Load[];
}

/** The input of one map. */
interface Share {
  readonly stored: number;
  readonly bytes: number;
  readonly pieces: number;
}

/** A task reads its commit twice, the plan and its spec, and writes its attempt's mark and its commit. */
const TASK_RECORDS = { reads: 4, writes: 2 };
/** The Map's iteration and the child's one state, as a run's summary counts them. */
const TASK_TRANSITIONS = 2;
/** A turn of the coordinator beside reading the commits, with the Map state's own requests. */
const TURN = { reads: 9, writes: 8, transitions: 3, seconds: 2 };
const READS_AT_ONCE = 16;
const KEYS_PER_PAGE = 1000;

export function estimate(layout: RunLayout, given: Partial<Assumptions> = {}): Estimate {
  const assumed = { ...ASSUMPTIONS, ...given };
  const waves: WaveEstimate[] = [];
  let shares: Share[] = layout.splits.map((split) => {
    const pieces = split.map(({ path, start, end }) => ({ path, size: end - start }));
    return { stored: sum(pieces, (piece) => piece.size), bytes: textBytes(pieces), pieces: pieces.length };
  });
  const scans = shares.filter((_, at) => needsScan(layout.splits[at]!, layout.scanned));

  for (const [stage, plan] of layout.stages.entries()) {
    const outputShare = plan.combines && plan.settings.combine ? assumed.combinedShare : 1;
    const phases: PhaseLoad[] = [
      { phase: "scan", tasks: stage === 0 ? scans.map((share) => ({ ...reading(share), cpuBytes: 0 })) : [] },
      { phase: "sample", tasks: plan.ranged ? shares.map((share) => ({ ...reading(share), writes: 1 })) : [] },
      ...shufflePhases(shares, plan, outputShare, assumed),
    ];
    for (const load of phases) if (load.tasks.length > 0) waves.push(waveOf(stage, plan, load, assumed));
    shares = handedOn(outputShare * sum(shares, (share) => share.bytes), layout.stages[stage + 1]);
  }

  const coordinator = coordinatorOf(layout, waves, assumed);
  const usage = totalUsage([coordinator.usage, ...waves.map((wave) => wave.usage)]);
  return { waves, seconds: coordinator.seconds + sum(waves, (wave) => wave.seconds), usage, cost: costOf(usage) };
}

function reading({ stored, bytes, pieces }: Share): Load {
  return { cpuBytes: bytes, networkBytes: stored, reads: pieces, writes: 0 };
}

function shufflePhases(
  shares: Share[],
  { reducers, ranged }: StagePlan,
  outputShare: number,
  assumed: Assumptions,
): PhaseLoad[] {
  // A task gives a quarter of its memory to an upload.
  const memoryBytes = (assumed.memoryMb * MB) / 4;
  const partWrites = (bytes: number): number =>
    1 + uploadRequests(bytes, { expectedBytes: undefined, memoryBytes }, true);
  const objects = Math.ceil(reducers / shuffleGroupSize(shares.length, reducers));
  const objectWrites = (bytes: number): number => uploadRequests(bytes, { expectedBytes: bytes, memoryBytes }, false);
  const maps = shares.map((share): Load => {
    const written = share.bytes * outputShare;
    const writes = reducers === 0 ? partWrites(written) : objects * objectWrites(written / objects);
    // With range partitioning, a map reads the boundaries and the coordinator has read its split's sample.
    const reads = share.pieces + (ranged ? 2 : 0);
    return { cpuBytes: share.bytes, networkBytes: share.stored + written, reads, writes };
  });
  if (reducers === 0) return [{ phase: "map", tasks: maps }];
  const bytes = (outputShare * sum(shares, (share) => share.bytes)) / reducers;
  const reduce: Load = { cpuBytes: bytes, networkBytes: 2 * bytes, reads: shares.length, writes: partWrites(bytes) };
  return [
    { phase: "map", tasks: maps },
    { phase: "reduce", tasks: Array(reducers).fill(reduce) },
  ];
}

function handedOn(size: number, next: StagePlan | undefined): Share[] {
  if (!next) return [];
  const splitSize = next.settings.splitSize ?? defaultSplitSize([{ path: "", input: "", size }], next.combines);
  const count = Math.ceil(size / splitSize);
  return Array(count).fill({ stored: size / count, bytes: size / count, pieces: 1 });
}

/** CPU and network time are added, though they overlap in part, so the time errs on the slow side. */
function waveOf(stage: number, plan: StagePlan, { phase, tasks }: PhaseLoad, assumed: Assumptions): WaveEstimate {
  const times = tasks.map(
    (task) =>
      assumed.startSeconds +
      task.cpuBytes / assumed.cpuBytesPerSecond +
      task.networkBytes / assumed.networkBytesPerSecond +
      assumed.requestSeconds * (TASK_RECORDS.reads + TASK_RECORDS.writes + task.reads / READS_AT_ONCE),
  );
  // Each task takes the place that is free first.
  const freeAt: number[] = Array(Math.min(tasks.length, plan.settings.maxConcurrency)).fill(0);
  for (const [index, time] of times.entries()) {
    const soonest = Math.min(...freeAt);
    freeAt[freeAt.indexOf(soonest)] = Math.max(soonest, index / assumed.dispatchesPerSecond) + time;
  }
  const usage = {
    gbSeconds: (sum(times, Number) * assumed.memoryMb) / 1024,
    invocations: tasks.length,
    reads: sum(tasks, (task) => task.reads + TASK_RECORDS.reads),
    writes: sum(tasks, (task) => task.writes + TASK_RECORDS.writes),
    transitions: tasks.length * TASK_TRANSITIONS,
  };
  return { stage, phase, tasks: tasks.length, seconds: Math.max(...freeAt), usage };
}

/** It lists the input a page at a time, and reads all commits so far after each wave. */
function coordinatorOf(
  layout: RunLayout,
  waves: WaveEstimate[],
  assumed: Assumptions,
): { seconds: number; usage: Usage } {
  const turns = waves.length + 1;
  const pages = Math.ceil(layout.files.length / KEYS_PER_PAGE);
  const commits = sum(waves, (wave) => wave.tasks * (waves.length - waves.indexOf(wave)));
  // A full page takes S3 several times as long as a small object.
  const seconds = turns * TURN.seconds + assumed.requestSeconds * (5 * pages + commits / READS_AT_ONCE);
  const usage: Usage = {
    gbSeconds: (seconds * assumed.memoryMb) / 1024,
    invocations: turns,
    reads: turns * TURN.reads + commits,
    writes: turns * TURN.writes + pages + Math.floor(commits / KEYS_PER_PAGE),
    transitions: turns * TURN.transitions,
  };
  return { seconds, usage };
}

function sum<Item>(items: readonly Item[], of: (item: Item) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}
