import type { Context } from "aws-lambda";
import { RunError } from "../shared/base/errors.ts";
import { keepObjectsYoung } from "../shared/base/young-objects.ts";
import { runTask } from "../shared/builtins/engine.ts";
import { failureOf } from "../shared/ledger/failure.ts";
import type { TaskRef } from "../shared/ledger/wave.ts";
import { withHost } from "./lambda-host.ts";
import { log, logAs } from "./log.ts";
import { asCause, type Counted, TASK_FAILED } from "./payloads.ts";

keepObjectsYoung();

/** The functions that run tasks. They differ only in their memory. */
export async function handler({ input: ref, retries }: Counted<TaskRef>, context: Context): Promise<null> {
  logAs(ref.run, ref.task);
  log.info("Task started");
  try {
    await withHost(context, { run: ref.run, retries }, (host) => runTask(host, ref));
  } catch (error) {
    // Not the error itself, whose cause may hold anything, such as a request with its token.
    log.error("Task failed", { failure: failureOf(error), stack: (error as Error).stack });
    throw error instanceof RunError ? Object.assign(new Error(asCause(error.message)), { name: TASK_FAILED }) : error;
  }
  log.info("Task finished");
  return null;
}
