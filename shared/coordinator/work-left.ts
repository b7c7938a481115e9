import bytes from "bytes";
import { RunError } from "../base/errors.ts";
import type { Host } from "../host/host.ts";
import type { Commit } from "../ledger/commit.ts";
import { commitsOf } from "../ledger/commit.ts";
import { readLines } from "../ledger/json-lines.ts";
import { dataName, partitionFolder, taskName } from "../ledger/names.ts";
import type { Plan, StagePlan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { Split } from "../ledger/split.ts";
import type { Phase, TaskId } from "../ledger/task-id.ts";
import { taskId } from "../ledger/task-id.ts";
import type { TaskSpec } from "../ledger/task-spec.ts";
import { needsScan, splitsOf, textBytes } from "../planner/layout.ts";
import { sampleStride } from "../planner/sampling.ts";
import { shuffleGroupSize } from "../planner/shuffle-objects.ts";
import { defaultSplitSize } from "../planner/splits.ts";
import { writeBoundaries } from "./range-boundaries.ts";

export interface RunSnapshot {
  readonly host: Host;
  readonly ledger: RunLedger;
  readonly plan: Plan;
  readonly commits: ReadonlyMap<string, Commit>;
}

/** The uncommitted tasks of one phase. */
export interface Work {
  readonly phase: Phase;
  readonly stage: number;
  readonly tasks: readonly TaskId[];
  /** With the committed ones. */
  readonly total: number;
  /** In the order of `tasks`. Made only when they are needed, and one at a time: together they can be large. */
  readonly specs: AsyncIterable<TaskSpec> | Iterable<TaskSpec>;
}

/** A map that is to go on with a split, from where earlier ones met their deadline. */
interface NextMap {
  readonly id: TaskId;
  readonly piece: number;
  readonly from: number;
}

/** A reducer needs the rest of its disk for merging. */
const DISK_SHARE = 0.8;

/** The first phase that has uncommitted tasks. It follows from the plan and the commits alone. */
export async function workLeft(state: RunSnapshot): Promise<Work | undefined> {
  for (let index = 0; index < state.plan.stages.length; index++) {
    const stage = new Stage(state, index);
    const work = (await stage.scans()) ?? stage.samples() ?? stage.maps() ?? stage.reduces();
    if (work) return work;
  }
  return undefined;
}

class Stage {
  private readonly state: RunSnapshot;
  private readonly index: number;
  private readonly plan: StagePlan;
  /** The splits of a later stage, which reads the files that the one before it wrote. */
  private readonly stageSplits: Split[] | undefined;
  private readonly splitCount: number;

  constructor(state: RunSnapshot, index: number) {
    this.state = state;
    this.index = index;
    this.plan = state.plan.stages[index] as StagePlan;
    if (index > 0) {
      const before = [...commitsOf(state.commits, index - 1, "map"), ...commitsOf(state.commits, index - 1, "reduce")];
      const files = before.flatMap((commit) => commit.stageFiles ?? []).map((file) => ({ ...file, input: "" }));
      const splitSize = this.plan.settings.splitSize ?? defaultSplitSize(files, this.plan.combines);
      this.stageSplits = splitsOf(files, splitSize, this.plan, () => false);
    }
    this.splitCount = this.stageSplits?.length ?? state.plan.splitCount;
  }

  async scans(): Promise<Work | undefined> {
    const { scanCount, scanned } = this.state.plan;
    if (this.index > 0 || this.committed("scan").length === scanCount) return undefined;
    const specs = new Map<TaskId, TaskSpec>();
    for await (const [at, split] of this.splits()) {
      const task = taskId(0, "scan", at);
      if (this.state.commits.has(taskName(task)) || !needsScan(split, scanned)) continue;
      // The states before it may be only partly known, and a scan tries them all.
      specs.set(task, { phase: "scan", id: task, split });
    }
    return this.work("scan", [...specs.keys()], specs.values());
  }

  samples(): Work | undefined {
    const pending = this.pending("sample", this.plan.ranged ? this.splitCount : 0);
    return this.work("sample", [...pending.values()], this.sampleSpecs(pending));
  }

  maps(): Work | undefined {
    const next = Array.from({ length: this.splitCount }, (_, at) => this.nextMap(at));
    return this.work(
      "map",
      next.flatMap((map) => map?.id ?? []),
      this.mapSpecs(next),
    );
  }

  reduces(): Work | undefined {
    const pending = this.pending("reduce", this.plan.reducers);
    return this.work("reduce", [...pending.values()], this.reduceSpecs([...pending.keys()]));
  }

  private async *sampleSpecs(pending: ReadonlyMap<number, TaskId>): AsyncGenerator<TaskSpec> {
    let size = 0;
    for await (const [, split] of this.splits()) {
      size += textBytes(split.map(({ path, start, end }) => ({ path, size: end - start })));
    }
    const stride = sampleStride(size, this.plan.reducers);
    for await (const [at, split] of this.splits()) {
      if (pending.has(at)) yield { phase: "sample", id: pending.get(at)!, split, stride };
    }
  }

  private async *mapSpecs(next: readonly (NextMap | undefined)[]): AsyncGenerator<TaskSpec> {
    const { index: stage } = this;
    const { ranged, reducers } = this.plan;
    if (ranged) await writeBoundaries(this.state.ledger, stage, this.plan, this.committed("sample"));
    const groupSize = shuffleGroupSize(this.splitCount, reducers);
    for await (const [at, split] of this.splits()) {
      const map = next[at];
      if (map) yield { phase: "map", id: map.id, split: split.slice(map.piece), from: map.from, groupSize, ranged };
    }
  }

  private *reduceSpecs(partitions: readonly number[]): Generator<TaskSpec> {
    const maps = this.committed("map");
    for (const partition of partitions) this.refuseOversize(partition, maps);
    const groupSize = maps[0]?.segments?.groupSize ?? 1;
    const objects = maps.map((map) => ({
      name: dataName(map.id, map.attempt),
      ends: runningTotals(map.segments?.sizes),
    }));
    for (const partition of partitions) {
      const first = partition - (partition % groupSize);
      const segments = objects.map(({ name, ends }): [string, number, number] => {
        const [base = 0, start = 0, end = 0] = [ends[first], ends[partition], ends[partition + 1]];
        return [name, start - base, end - base];
      });
      const folder = `${this.state.ledger.data(this.index)}/${partitionFolder(partition, groupSize, this.plan.reducers)}`;
      yield {
        phase: "reduce",
        id: taskId(this.index, "reduce", partition),
        folder,
        segments: segments.filter(([, from, to]) => to > from),
      };
    }
  }

  private nextMap(at: number): NextMap | undefined {
    for (let handOvers = 0, piece = 0, from = 0; ; handOvers++) {
      const id = taskId(this.index, "map", at, handOvers);
      const commit = this.state.commits.get(taskName(id)) as Commit<"map"> | undefined;
      if (!commit) return { id, piece, from };
      if (!commit.rest) return undefined;
      piece += commit.rest.piece;
      from = commit.rest.offset;
    }
  }

  private refuseOversize(partition: number, maps: readonly Commit<"map">[]): void {
    const { diskBytes = Number.POSITIVE_INFINITY } = this.state.host;
    const size = maps.reduce((total, map) => total + (map.segments?.sizes[partition] ?? 0), 0);
    if (size <= diskBytes * DISK_SHARE) return;
    throw new RunError(
      `Partition ${partition} holds ${bytes.format(size)}, too much for a reducer's disk of ${bytes.format(diskBytes)}. ` +
        "Use more reducers, a combiner, compressShuffle or a larger disk. If one key is that large, add a salt to it.",
    );
  }

  /** With their numbers. Each piece of a scanned file starts in the state in which the piece before it ends. */
  private async *splits(): AsyncGenerator<[number, Split]> {
    if (this.stageSplits) return yield* this.stageSplits.entries();
    const scans = new Map(this.committed("scan").map(({ id, states }) => [id.index, states]));
    let at = 0;
    let state = 0;
    for await (const split of readLines<Split>(this.state.ledger.store, this.state.plan.splits)) {
      yield [at, state === 0 ? split : split.map((piece) => ({ ...piece, state }))];
      state = scans.get(at++)?.[state] ?? 0;
    }
  }

  private committed<P extends Phase>(phase: P): Commit<P>[] {
    return commitsOf(this.state.commits, this.index, phase);
  }

  /** The uncommitted tasks, by their numbers. */
  private pending(phase: Phase, count: number): Map<number, TaskId> {
    const tasks = Array.from({ length: count }, (_, at) => [at, taskId(this.index, phase, at)] as const);
    return new Map(tasks.filter(([, task]) => !this.state.commits.has(taskName(task))));
  }

  private work(phase: Phase, tasks: TaskId[], specs: Work["specs"]): Work | undefined {
    if (tasks.length === 0) return undefined;
    return { phase, stage: this.index, tasks, total: this.committed(phase).length + tasks.length, specs };
  }
}

/** One longer than `sizes`, and starting at 0. */
function runningTotals(sizes: readonly number[] = []): Float64Array {
  const totals = new Float64Array(sizes.length + 1);
  for (const [at, size] of sizes.entries()) totals[at + 1] = (totals[at] as number) + size;
  return totals;
}
