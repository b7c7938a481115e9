import bytes from "bytes";
import { RunError } from "../api/errors.ts";
import { defaultSplitSize, type Split } from "../input/splits.ts";
import type { Host } from "./host.ts";
import { readLines } from "./json-lines.ts";
import { dataName, partitionFolder, taskId } from "./names.ts";
import { needsScan, type Plan, type StagePlan, splitsOf, textBytes } from "./plan.ts";
import type { RunRecords } from "./records.ts";
import { sampleStride, writeBoundaries } from "./sampling.ts";
import type { Commit, Phase, TaskSpec } from "./task-spec.ts";

export interface RunState {
  readonly host: Host;
  readonly records: RunRecords;
  readonly plan: Plan;
  readonly commits: ReadonlyMap<string, Commit>;
}

/** The uncommitted tasks of one phase. */
export interface Work {
  readonly phase: Phase;
  readonly stage: number;
  readonly tasks: readonly string[];
  /** With the committed ones. */
  readonly total: number;
  /** In the order of `tasks`. Made only when they are needed, and one at a time: together they can be large. */
  readonly specs: AsyncIterable<TaskSpec> | Iterable<TaskSpec>;
}

/** A map that is to go on with a split, from where earlier ones met their deadline. */
interface NextMap {
  readonly task: string;
  readonly piece: number;
  readonly skip: number;
}

/** Past this many shuffle objects in a stage, neighbouring partitions share one. */
const SHUFFLE_OBJECTS = 1000;
/** A reducer needs the rest of its disk for merging. */
const DISK_SHARE = 0.8;

/** The first phase that has uncommitted tasks. It follows from the plan and the commits alone. */
export async function workLeft(state: RunState): Promise<Work | undefined> {
  for (let index = 0; index < state.plan.stages.length; index++) {
    const stage = new Stage(state, index);
    const work = (await stage.scans()) ?? stage.samples() ?? stage.maps() ?? stage.reduces();
    if (work) return work;
  }
  return undefined;
}

/** The commits of one phase, in input or partition order. */
export function commitsOf(commits: ReadonlyMap<string, Commit>, stage: number, phase: Phase): Commit[] {
  const found = [...commits.values()].filter(({ task }) => task.startsWith(`stage-${stage}/${phase}-`));
  return found.sort((a, b) => a.task.localeCompare(b.task, "en", { numeric: true }));
}

export function shuffleGroupSize(maps: number, reducers: number): number {
  return Math.max(1, Math.ceil(reducers / Math.max(1, Math.floor(SHUFFLE_OBJECTS / maps))));
}

class Stage {
  private readonly state: RunState;
  private readonly index: number;
  private readonly plan: StagePlan;
  /** The splits of a later stage, which are what the one before it handed on. */
  private readonly handedOn: Split[] | undefined;
  private readonly splitCount: number;

  constructor(state: RunState, index: number) {
    this.state = state;
    this.index = index;
    this.plan = state.plan.stages[index] as StagePlan;
    if (index > 0) {
      const before = [...commitsOf(state.commits, index - 1, "map"), ...commitsOf(state.commits, index - 1, "reduce")];
      const files = before.flatMap((commit) => commit.handedOn ?? []).map((file) => ({ ...file, input: "" }));
      const splitSize = this.plan.settings.splitSize ?? defaultSplitSize(files, this.plan.combines);
      this.handedOn = splitsOf(files, splitSize, this.plan, () => false);
    }
    this.splitCount = this.handedOn?.length ?? state.plan.splitCount;
  }

  async scans(): Promise<Work | undefined> {
    const { scanCount, scanned } = this.state.plan;
    if (this.index > 0 || this.committed("scan").length === scanCount) return undefined;
    const specs = new Map<string, TaskSpec>();
    for await (const [at, split] of this.splits()) {
      const task = taskId(0, "scan", at);
      if (this.state.commits.has(task) || !needsScan(split, scanned)) continue;
      // The states before it may be only partly known, and a scan tries them all.
      specs.set(task, { phase: "scan", stage: 0, split });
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
      next.flatMap((map) => map?.task ?? []),
      this.mapSpecs(next),
    );
  }

  reduces(): Work | undefined {
    const pending = this.pending("reduce", this.plan.reducers);
    return this.work("reduce", [...pending.values()], this.reduceSpecs([...pending.keys()]));
  }

  private async *sampleSpecs(pending: ReadonlyMap<number, string>): AsyncGenerator<TaskSpec> {
    let size = 0;
    for await (const [, split] of this.splits()) {
      size += textBytes(split.map(({ path, start, end }) => ({ path, size: end - start })));
    }
    const stride = sampleStride(size, this.plan.reducers);
    for await (const [at, split] of this.splits()) {
      if (pending.has(at)) yield { phase: "sample", stage: this.index, split, stride };
    }
  }

  private async *mapSpecs(next: readonly (NextMap | undefined)[]): AsyncGenerator<TaskSpec> {
    const { index: stage } = this;
    const { ranged, reducers } = this.plan;
    if (ranged) await writeBoundaries(this.state.records, stage, this.plan, this.committed("sample"));
    const groupSize = shuffleGroupSize(this.splitCount, reducers);
    for await (const [at, split] of this.splits()) {
      const map = next[at];
      if (map) yield { phase: "map", stage, split: split.slice(map.piece), skip: map.skip, groupSize, ranged };
    }
  }

  private *reduceSpecs(partitions: readonly number[]): Generator<TaskSpec> {
    const maps = this.committed("map");
    for (const partition of partitions) this.refuseOversize(partition, maps);
    const groupSize = maps[0]?.groupSize ?? 1;
    const objects = maps.map((map) => ({ name: dataName(map.task, map.attempt), ends: runningTotals(map.segments) }));
    for (const partition of partitions) {
      const first = partition - (partition % groupSize);
      const segments = objects.map(({ name, ends }): [string, number, number] => {
        const [base = 0, start = 0, end = 0] = [ends[first], ends[partition], ends[partition + 1]];
        return [name, start - base, end - base];
      });
      const folder = `${this.state.records.data(this.index)}/${partitionFolder(partition, groupSize, this.plan.reducers)}`;
      yield { phase: "reduce", stage: this.index, folder, segments: segments.filter(([, from, to]) => to > from) };
    }
  }

  private nextMap(at: number): NextMap | undefined {
    for (let handOvers = 0, piece = 0, skip = 0; ; handOvers++) {
      const task = taskId(this.index, "map", at, handOvers);
      const commit = this.state.commits.get(task);
      if (!commit) return { task, piece, skip };
      if (!commit.rest) return undefined;
      piece += commit.rest.piece;
      skip = commit.rest.skip;
    }
  }

  private refuseOversize(partition: number, maps: readonly Commit[]): void {
    const { diskBytes = Number.POSITIVE_INFINITY } = this.state.host;
    const size = maps.reduce((total, map) => total + (map.segments?.[partition] ?? 0), 0);
    if (size <= diskBytes * DISK_SHARE) return;
    throw new RunError(
      `Partition ${partition} holds ${bytes.format(size)}, too much for a reducer's disk of ${bytes.format(diskBytes)}. ` +
        "Use more reducers, a combiner, compressShuffle or a larger disk. If one key is that large, add a salt to it.",
    );
  }

  /** With their numbers. Each piece of a scanned file starts in the state in which the piece before it ends. */
  private async *splits(): AsyncGenerator<[number, Split]> {
    if (this.handedOn) return yield* this.handedOn.entries();
    let at = 0;
    let state = 0;
    for await (const split of readLines<Split>(this.state.records.store, this.state.plan.splits)) {
      yield [at, state === 0 ? split : split.map((piece) => ({ ...piece, state }))];
      state = this.state.commits.get(taskId(0, "scan", at++))?.states?.[state] ?? 0;
    }
  }

  private committed(phase: Phase): Commit[] {
    return commitsOf(this.state.commits, this.index, phase);
  }

  /** The uncommitted tasks, by their numbers. */
  private pending(phase: Phase, count: number): Map<number, string> {
    const tasks = Array.from({ length: count }, (_, at) => [at, taskId(this.index, phase, at)] as const);
    return new Map(tasks.filter(([, task]) => !this.state.commits.has(task)));
  }

  private work(phase: Phase, tasks: string[], specs: Work["specs"]): Work | undefined {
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
