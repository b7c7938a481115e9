import type { Job } from "../api/job.ts";
import type { Host } from "../host/host.ts";
import type { AttemptReport, MapResult, TaskResult } from "../ledger/commit.ts";
import type { Counters, Oddities } from "../ledger/counters.ts";
import type { Plan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { Stager } from "../ledger/staging-notes.ts";
import type { TaskId } from "../ledger/task-id.ts";
import type { TaskSpec } from "../ledger/task-spec.ts";
import type { Shuffle } from "../shuffle/shuffle.ts";
import type { Store } from "../store/store.ts";
import type { Deadline } from "./deadline.ts";
import type { PairToRecord } from "./sinks/pair-records.ts";
import { pairToRecord } from "./sinks/pair-records.ts";

/** One try at one task. Only the code that puts a task together sees it; each piece gets just what it needs. */
export interface Attempt {
  readonly id: TaskId;
  /** The last part of the name of any data that it writes. */
  readonly dataName: string;
  readonly ledger: RunLedger;
  readonly plan: Plan;
  readonly stagePlan: TaskSpec["stage"];
  readonly job: Job;
  readonly tempDir: string;
  readonly counters: Counters;
  readonly oddities: Oddities;
  /** Filled in by the source. */
  readonly reading: Pick<MapResult, "endState">;
  readonly deadline: Deadline | undefined;
  readonly limits: Pick<Host, "deadline" | "diskBytes" | "memoryMb">;
  /** Writes a file of the stage's data. All that a map writes goes through this or `stage`, where a cache can see it. */
  readonly create: Store["create"];
  /** Stages a file in the run's output. */
  readonly stage: Stager;
  /** Has something undone if the attempt fails, or if another attempt is the one that counts. */
  undoWith<Piece extends { abort(): Promise<void> }>(piece: Piece): Piece;
}

/** What an attempt's work adds to its commit. */
export type WorkDone = TaskResult & Pick<AttemptReport, "userCounters" | "firstBadRecord" | "cache">;

export function shuffleOf({ stagePlan, job, tempDir, counters }: Attempt): Shuffle {
  const { settings, reducers } = stagePlan;
  return { job, settings, reducers, tempDir, counters };
}

export function isLastStage({ id, plan }: Attempt): boolean {
  return id.stage === plan.stageCount - 1;
}

export function pairToRecordOf(attempt: Attempt): PairToRecord {
  return pairToRecord(attempt.oddities, isLastStage(attempt) && (attempt.job.output?.kind ?? "text") === "text");
}
