import type { Command } from "./measure.ts";
import type { Workload } from "./workloads.ts";

/** Every engine is held to this many threads of work. */
export const THREADS = 2;

/** Where a run reads, and the folder, not yet made, where it leaves files named `part-*`. */
export interface Paths {
  readonly inputs: readonly string[];
  readonly output: string;
}

export interface Engine {
  readonly title: string;
  readonly version: string;
  readonly isJvm?: boolean;
  /** @default it runs every workload */
  runs?(workload: Workload): boolean;
  command(workload: Workload, paths: Paths): Command;
  /** A second way to count words, shown beside the first. */
  readonly wordCountVariant?: { readonly title: string; command(paths: Paths): Command };
}
