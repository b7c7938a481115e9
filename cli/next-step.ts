import { needsNewRun } from "../shared/drivers/aws/resumed-failures.ts";
import type { RunStatus } from "../shared/drivers/aws/run-status.ts";

/** What to do about a deployed run that failed or was cancelled. */
export function nextStep({ id, job = "?", state, failure }: RunStatus): string | undefined {
  if (state === "cancelled") return `fanfold resume ${id} does what is left.`;
  if (state !== "failed" || !failure) return undefined;
  const anew = `start a new run with fanfold submit ${job} <input...>`;
  const remedy = needsNewRun(failure)
    ? `This run cannot go on as things are, so ${anew}`
    : `If you change the job's code, input or settings, ${anew}\nFor any other cause, mend it and run fanfold resume ${id}`;
  return `fanfold logs ${id} shows more. ${remedy}`;
}
