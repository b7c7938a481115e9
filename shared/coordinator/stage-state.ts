import type { Commit } from "../ledger/commit.ts";
import { taskName } from "../ledger/names.ts";
import type { Loss, PlannedStage } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { Phase, TaskId } from "../ledger/task-id.ts";
import { compareTasks } from "../ledger/task-id.ts";

/** What is known of a stage that is planned and not yet sealed. */
export interface StageState {
  readonly ledger: RunLedger;
  readonly index: number;
  readonly plan: PlannedStage;
  /** By the names of their tasks. Some may be from before a loss, and no longer count. */
  readonly commits: ReadonlyMap<string, Commit>;
  readonly losses: readonly Loss[];
}

/** The tasks that have worked on one split or one range of keys, each going on where the one before it stopped. */
export interface Relay<P extends Phase> {
  readonly commits: readonly Commit<P>[];
  /** The task that must run next, unless the work has come to its end. */
  readonly next: TaskId | undefined;
}

export async function readStage(ledger: RunLedger, index: number, plan: PlannedStage): Promise<StageState> {
  const [commits, losses] = await Promise.all([ledger.commits(index), readLosses(ledger, index)]);
  return { ledger, index, plan, commits, losses };
}

async function readLosses(ledger: RunLedger, stage: number): Promise<Loss[]> {
  const losses: Loss[] = [];
  for (let loss = await ledger.loss(stage, 1).get(); loss; )
    loss = await ledger.loss(stage, losses.push(loss) + 1).get();
  return losses;
}

export function relayFrom<P extends Phase>({ commits }: StageState, first: TaskId): Relay<P> {
  const done: Commit<P>[] = [];
  for (let id = first; ; id = { ...id, handOvers: id.handOvers + 1 }) {
    const commit = commits.get(taskName(id));
    if (!commit) return { commits: done, next: id };
    done.push(commit as Commit<P>);
    if (!("rest" in commit) || commit.rest === undefined) return { commits: done, next: undefined };
  }
}

/** The commits of scans or samples, which are never done again. */
export function commitsOf<P extends "scan" | "sample">({ commits }: StageState, phase: P): Commit<P>[] {
  const found = [...commits.values()].filter(({ id }) => id.phase === phase);
  return found.sort((a, b) => compareTasks(a.id, b.id)) as Commit<P>[];
}
