import { failRun } from "./fail.ts";
import type { Failure, RunRecords } from "./records.ts";
import { discardStaged } from "./staging-notes.ts";

/** Ends a run that will never be resumed, once its tasks have stopped. Without a failure it leaves no trace. */
export async function giveUp(records: RunRecords, failure?: Failure): Promise<void> {
  const plan = await records.plan.get();
  // A request that was refused has no plan, and leaves the output alone.
  if (!plan) return;
  await discardStaged(records, plan.stages.length);
  if (failure) await failRun(records.store, records.run, failure);
}
