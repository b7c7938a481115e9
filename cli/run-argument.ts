import { existsSync } from "node:fs";
import { UsageError } from "../shared/base/errors.ts";
import { isRunId } from "../shared/ledger/run-id.ts";

/** Refuses an output folder given in place of a run's id, before any stack is looked for and blamed. */
export function refuseFolder(run: string | undefined, ofLocalRun: string): void {
  if (run === undefined || isRunId(run)) return;
  if (run.startsWith("s3://")) {
    throw new UsageError(`${run} is an output, not a run's id. fanfold list shows the ids of the stack's runs.`);
  }
  if (existsSync(run) || run.includes("/")) {
    throw new UsageError(`${run} is a path on this machine, not the id of a deployed run. ${ofLocalRun}`);
  }
  throw new UsageError(`"${run}" is not a run's id, which looks like 20261225T231000Z-3f9a1c07be. ${ofLocalRun}`);
}
