import type { Commit } from "../ledger/commit.ts";
import { readLines } from "../ledger/json-lines.ts";
import { taskName } from "../ledger/names.ts";
import type { Division, SampleShare } from "../ledger/plan.ts";
import type { Split } from "../ledger/split.ts";
import type { Phase, TaskId } from "../ledger/task-id.ts";
import { taskId } from "../ledger/task-id.ts";
import type { PhaseSpec, ReduceSpec } from "../ledger/task-spec.ts";
import { followsCut, needsScan, unpackedBytes } from "../planner/layout.ts";
import { sampleStride } from "../planner/sampling.ts";
import { shuffleGroupSize } from "../planner/shuffle-objects.ts";
import { divisionOf } from "./divide.ts";
import { MapOutputs } from "./map-outputs.ts";
import { type MapRelay, mapRelays, scannedStates } from "./map-relays.ts";
import { writeBoundaries } from "./range-boundaries.ts";
import type { Relay, StageState } from "./stage-state.ts";
import { commitsOf, relayFrom } from "./stage-state.ts";

/** The uncommitted tasks of one phase. */
export interface Work {
  readonly phase: Phase;
  readonly tasks: readonly TaskId[];
  /** With the committed ones. */
  readonly total: number;
  /** In the order of `tasks`. Made only when they are needed, and one at a time: together they can be large. */
  readonly specs: AsyncIterable<PhaseSpec> | Iterable<PhaseSpec>;
}

/** The commits that count, in the order of their records. */
export interface Finished {
  readonly commits: readonly Commit[];
}

/** The first phase of a stage that has uncommitted tasks. It follows from the stage's records alone. */
export async function workLeft(state: StageState, divideAbove?: number): Promise<Work | Finished> {
  const relays = mapRelays(state);
  const early = (await scans(state, relays)) ?? samples(state) ?? workOf(state, "map", relays, mapSpecs(state, relays));
  if (early) return early;

  const maps = relays.flatMap((relay) => relay.commits);
  if (state.plan.keysFor) return { commits: [...commitsOf(state, "scan"), ...maps] };
  const outputs = new MapOutputs(state, maps);
  const shares = sharesOf(state, await divisionOf(state, outputs, divideAbove));
  const reduces = workOf(state, "reduce", shares, reduceSpecs(shares, outputs));
  const prepared = [...commitsOf(state, "scan"), ...commitsOf(state, "sample")];
  return reduces ?? { commits: [...prepared, ...maps, ...shares.flatMap((share) => share.commits)] };
}

function workOf(
  { commits }: StageState,
  phase: Phase,
  relays: readonly Pick<Relay<Phase>, "next">[],
  specs: Work["specs"],
): Work | undefined {
  const tasks = relays.flatMap((relay) => relay.next ?? []);
  const committed = [...commits.values()].filter(({ id }) => id.phase === phase).length;
  return tasks.length === 0 ? undefined : { phase, tasks, total: committed + tasks.length, specs };
}

async function scans(state: StageState, relays: readonly MapRelay[]): Promise<Work | undefined> {
  const done = commitsOf(state, "scan").length;
  if (done === state.plan.scanCount) return undefined;
  if (state.plan.guessesStates && done === 0 && !relays.some((relay) => relay.wantsScans)) return undefined;
  const specs: PhaseSpec[] = [];
  for await (const [at, split] of splitsOf(state)) {
    const id = taskId(state.index, "scan", at);
    // The states before it may be only partly known, and a scan tries them all.
    if (needsScan(split, state.plan.scanned) && !state.commits.has(taskName(id)))
      specs.push({ phase: "scan", id, split });
  }
  return workOf(
    state,
    "scan",
    specs.map(({ id }) => ({ next: id })),
    specs,
  );
}

function samples(state: StageState): Work | undefined {
  const relays = Array.from({ length: state.plan.sampleCount }, (_, at) =>
    relayFrom(state, taskId(state.index, "sample", at)),
  );
  async function* specs(): AsyncGenerator<PhaseSpec> {
    let at = 0;
    for await (const share of sampleShares(state)) {
      const id = relays[at++]?.next;
      if (id) yield { ...share, phase: "sample", id };
    }
  }
  return workOf(state, "sample", relays, specs());
}

async function* sampleShares(state: StageState): AsyncGenerator<SampleShare> {
  const { ledger, plan } = state;
  if (plan.samples) return yield* readLines<SampleShare>(ledger.store, plan.samples);
  let size = 0;
  for await (const [, split] of splitsOf(state)) size += unpackedBytes(split);
  const stride = sampleStride(size, plan.reducers);
  for await (const [, split] of splitsOf(state)) yield { split, stride };
}

async function* mapSpecs(state: StageState, relays: readonly MapRelay[]): AsyncGenerator<PhaseSpec> {
  const { ledger, index, plan } = state;
  if (plan.ranged) await writeBoundaries(ledger, index, plan, commitsOf(state, "sample"));
  const groupSize = shuffleGroupSize(plan.splitCount, plan.reducers);
  for await (const [at, split] of splitsOf(state)) {
    const { commits, next, startState, inDoubt } = relays[at] as MapRelay;
    if (!next) continue;
    const piece = commits.reduce((total, { rest }) => total + (rest?.piece ?? 0), 0);
    const from = commits.at(-1)?.rest?.offset ?? 0;
    const isUnknown = commits.length === 0 && startState === undefined && followsCut(split, plan.scanned);
    const guesses = inDoubt || isUnknown || undefined;
    yield { phase: "map", id: next, split: startingIn(startState, split).slice(piece), from, groupSize, guesses };
  }
}

/** A partition, or one range of its keys. */
type Share = Relay<"reduce"> & Pick<ReduceSpec, "from" | "to">;

function sharesOf(state: StageState, division: Division): Share[] {
  const redo = state.losses.length || undefined;
  return Array.from({ length: state.plan.reducers }, (_, partition) => {
    const cuts = division.cuts[partition] ?? [];
    return [undefined, ...cuts].map((from, share): Share => {
      const id = { ...taskId(state.index, "reduce", partition), share: cuts.length > 0 ? share : undefined, redo };
      return { ...relayFrom<"reduce">(state, id), from, to: cuts[share] };
    });
  }).flat();
}

function* reduceSpecs(shares: readonly Share[], outputs: MapOutputs): Generator<PhaseSpec> {
  for (const { commits, next, from, to } of shares) {
    if (next)
      yield { phase: "reduce", id: next, ...outputs.inputOf(next.index), from: commits.at(-1)?.rest ?? from, to };
  }
}

/** With their numbers, and the states that scans have found. */
async function* splitsOf(stage: StageState): AsyncGenerator<[number, Split]> {
  const states = scannedStates(stage);
  let at = 0;
  for await (const split of readLines<Split>(stage.ledger.store, stage.plan.splits)) {
    yield [at, startingIn(states?.[at], split)];
    at++;
  }
}

function startingIn(state: number | undefined, split: Split): Split {
  return state ? split.map((piece) => ({ ...piece, state })) : split;
}
