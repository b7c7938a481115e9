import type { Split } from "../input/splits.ts";
import type { StagedFile } from "../output/sink.ts";
import type { Entry } from "../store/store.ts";
import type { Usage } from "./cost.ts";
import type { Counters } from "./counters.ts";
import type { Oddities } from "./warnings.ts";

export type Phase = "scan" | "sample" | "map" | "reduce";

/** Tasks that may all run at once. Small enough for a state's payload: the tasks themselves are in the store. */
export interface Wave {
  /** No two waves share one. Up to its first dot, it is the same for the same set of tasks. */
  readonly id: string;
  readonly phase: Phase;
  readonly stage: number;
  /** The path of a JSON array of `TaskRef`. */
  readonly tasks: string;
  readonly count: number;
  readonly maxConcurrency: number;
}

/** All that a driver passes to a task. */
export interface TaskRef {
  readonly run: string;
  /** The folder of the run's work, if it is not `run`. */
  readonly work?: string;
  readonly wave: string;
  /** Such as `stage-0/map-00012`. */
  readonly task: string;
  /** Where its `TaskSpec` is. */
  readonly spec: { readonly path: string; readonly start: number; readonly end: number };
}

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
  /** Records of the first piece that an earlier task has mapped. */
  readonly skip: number;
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

export type TaskSpec = (ScanSpec | SampleSpec | MapSpec | ReduceSpec) & { readonly stage: number };

/** What an attempt has made. Each phase fills in its own fields. */
export interface TaskResult {
  /** Scan: for each state at the start of the piece, the one at its end. */
  readonly states?: readonly number[];
  /** Sample: the path of the keys it drew. */
  readonly samples?: string;
  /** Map: the bytes of its segment for each partition. */
  readonly segments?: readonly number[];
  /** Map: how many partitions share each of its shuffle objects. */
  readonly groupSize?: number;
  /** Map: where it stopped, if its deadline came first. */
  readonly rest?: { readonly piece: number; readonly skip: number };
  /** Reduce: its keys with the most records. */
  readonly hotKeys?: readonly HotKey[];
  /** Records for the next stage of a chain. */
  readonly handedOn?: readonly Entry[];
  /** Parts and bad records, to be published. */
  readonly files?: readonly StagedFile[];
}

export interface HotKey {
  readonly key: string;
  readonly records: number;
}

/** The one record that makes an attempt count. */
export interface Commit extends TaskResult {
  readonly task: string;
  readonly attempt: string;
  readonly startedAt: number;
  readonly endedAt: number;
  readonly counters: Counters;
  readonly oddities?: Oddities;
  readonly userCounters: Record<string, number>;
  /** Why its first bad record was bad, and where. */
  readonly firstBadRecord?: string;
  readonly usage: Usage;
}
