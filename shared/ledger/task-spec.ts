import type { Split } from "./split.ts";
import type { TaskId } from "./task-id.ts";

export interface ScanSpec {
  readonly phase: "scan";
  readonly split: Split;
}

export interface SampleSpec {
  readonly phase: "sample";
  readonly split: Split;
  /** One record is taken for about this many bytes. */
  readonly stride: number;
}

export interface MapSpec {
  readonly phase: "map";
  readonly split: Split;
  /** The offset in the first piece of the first record that no earlier task has mapped. */
  readonly from: number;
  /** How many neighbouring partitions share one shuffle object. */
  readonly groupSize: number;
  /** The stage has a record of range boundaries. */
  readonly ranged: boolean;
}

export interface ReduceSpec {
  readonly phase: "reduce";
  /** The folder of the shuffle objects that hold this partition. */
  readonly folder: string;
  /** Object name, start and end, in map order. */
  readonly segments: readonly (readonly [string, number, number])[];
}

export type TaskSpec = (ScanSpec | SampleSpec | MapSpec | ReduceSpec) & { readonly id: TaskId };
