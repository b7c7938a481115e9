import type { Phase } from "../ledger/task-id.ts";

/** How far a run has come, in tasks of its current phase. */
export interface RunProgress {
  /** Counted from 0. */
  readonly stage: number;
  readonly stages: number;
  readonly phase: Phase;
  readonly done: number;
  readonly total: number;
}
