import type { IndexedSegment } from "../shuffle/read/partition-index.ts";
import type { PlannedStage, SampleShare, StagePlan } from "./plan.ts";
import type { Split } from "./split.ts";
import type { TaskId } from "./task-id.ts";

export interface ScanSpec {
  readonly phase: "scan";
  readonly split: Split;
}

export interface SampleSpec extends SampleShare {
  readonly phase: "sample";
}

export interface MapSpec {
  readonly phase: "map";
  readonly split: Split;
  /** The offset in the first piece of the first record that no earlier task has mapped. */
  readonly from: number;
  /** How many neighbouring partitions share one shuffle object. */
  readonly groupSize: number;
  /** Set while the reader's state at the split's start is not known. */
  readonly guesses?: boolean;
}

export interface ReduceSpec {
  readonly phase: "reduce";
  /** The folder of the shuffle objects that hold this partition. */
  readonly folder: string;
  /** In map order: the object's name, where the segment begins and ends, and where its index ends. */
  readonly segments: readonly (readonly [name: string, start: number, end: number, indexEnd: number])[];
  /** Encoded keys in base64. It takes the groups from the first up to, but without, the second. */
  readonly from?: string;
  readonly to?: string;
}

export type PhaseSpec = (ScanSpec | SampleSpec | MapSpec | ReduceSpec) & { readonly id: TaskId };

/** It carries its stage's plan, which saves the task a request. */
export type TaskSpec = PhaseSpec & {
  readonly stage: StagePlan & Pick<PlannedStage, "splitSize" | "sideFiles" | "table">;
};

export function segmentsOf({ folder, segments }: Pick<ReduceSpec, "folder" | "segments">): IndexedSegment[] {
  return segments.map(([name, start, end, indexEnd]) => ({ path: `${folder}/${name}`, start, end, indexEnd }));
}
