import { type MessagePort, parentPort } from "node:worker_threads";
import { RunError } from "../../base/errors.ts";
import { coordinate } from "../../coordinator/coordinate.ts";
import type { Host, LoadedJob } from "../../host/host.ts";
import { loadJob } from "../../host/load-job.ts";
import { failureOf } from "../../ledger/failure.ts";
import { AnyStore } from "../../store/any-store.ts";
import { runTask } from "../../task/run-task.ts";
import type { Reply, WorkerCall, WorkerSetup } from "./pool.ts";
import { hasDriverEnded } from "./run-folders.ts";

// A worker thread is the laptop's Lambda: it runs the coordinator or a task, one call at a time.

const port = parentPort as MessagePort;

port.once("message", ({ bundleFile, tempDir }: WorkerSetup): void => {
  let loaded: LoadedJob | undefined;
  const host: Host = {
    store: new AnyStore(),
    tempDir,
    driver: tempDir,
    hasEnded: hasDriverEnded,
    loadJob: async (): Promise<LoadedJob> => (loaded ??= loadJob(bundleFile)),
  };
  port.on("message", async (call: WorkerCall): Promise<void> => {
    // While the port keeps the thread alive, a job that waits for nothing would not be noticed.
    port.unref();
    const reply = await answer(host, call);
    port.ref();
    port.postMessage(reply);
  });
});

async function answer(host: Host, call: WorkerCall): Promise<Reply> {
  try {
    return { result: await ("task" in call ? runTask(host, call) : coordinate(host, call.run, call.previousWave)) };
  } catch (error) {
    return { failure: failureOf(error), name: error instanceof RunError ? error.name : "Error" };
  }
}
