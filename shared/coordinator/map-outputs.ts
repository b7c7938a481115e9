import type { Commit } from "../ledger/commit.ts";
import { dataName, partitionFolder } from "../ledger/names.ts";
import type { ReduceSpec } from "../ledger/task-spec.ts";
import type { StageState } from "./stage-state.ts";

/** Where the segments of a stage's committed maps lie. */
export class MapOutputs {
  private readonly state: StageState;
  private readonly groupSize: number;
  /** `starts` has, for each partition and one more, where its segment would begin if all were in one object. */
  private readonly maps: readonly { split: number; name: string; sizes: readonly number[]; starts: Float64Array }[];

  constructor(state: StageState, commits: readonly Commit<"map">[]) {
    this.state = state;
    this.groupSize = commits[0]?.segments?.groupSize ?? 1;
    this.maps = commits.map(({ id, attempt, segments }) => {
      const { sizes = [], indexSizes = [] } = segments ?? {};
      const starts = new Float64Array(sizes.length + 1);
      for (const [at, size] of sizes.entries()) starts[at + 1] = starts[at]! + size + indexSizes[at]!;
      return { split: id.index, name: dataName(id, attempt), sizes, starts };
    });
  }

  partitionBytes(): number[] {
    const bytesOf = (partition: number): number => this.maps.reduce((total, { sizes }) => total + sizes[partition]!, 0);
    return Array.from({ length: this.state.plan.reducers }, (_, partition) => bytesOf(partition));
  }

  inputOf(partition: number): Pick<ReduceSpec, "folder" | "segments"> {
    const first = partition - (partition % this.groupSize);
    const segments = this.maps
      .filter(({ sizes }) => sizes[partition]! > 0)
      .map(({ name, sizes, starts }) => {
        const start = starts[partition]! - starts[first]!;
        return [name, start, start + sizes[partition]!, starts[partition + 1]! - starts[first]!] as const;
      });
    return { folder: this.folderOf(partition), segments };
  }

  /** The splits that have an object which is missing from the store, is of the wrong size, or is known to be damaged. */
  async lostSplits(damaged: readonly string[]): Promise<number[]> {
    const { ledger, index, plan } = this.state;
    const stored = new Map<string, number>();
    for await (const { path, size } of ledger.store.list(ledger.data(index))) stored.set(path, size);
    for (const path of damaged) stored.delete(path);
    const lost = new Set<number>();
    for (let first = 0; first < plan.reducers; first += this.groupSize) {
      for (const { split, name, starts } of this.maps) {
        const size = starts[Math.min(first + this.groupSize, plan.reducers)]! - starts[first]!;
        if (size > 0 && stored.get(`${this.folderOf(first)}/${name}`) !== size) lost.add(split);
      }
    }
    return [...lost];
  }

  private folderOf(partition: number): string {
    const { ledger, index, plan } = this.state;
    return `${ledger.data(index)}/${partitionFolder(partition, this.groupSize, plan.reducers)}`;
  }
}
