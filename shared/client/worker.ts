import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { RunError } from "../api/errors.ts";
import { coordinate } from "../run/coordinate.ts";
import { failureOf } from "../run/fail.ts";
import type { Host, LoadedJob } from "../run/host.ts";
import { loadJob } from "../run/load-job.ts";
import { runTask } from "../run/task.ts";
import { AnyStore } from "../store/any-store.ts";
import type { Call, Reply, WorkerSetup } from "./pool.ts";

// A worker thread is the laptop's Lambda: it runs the coordinator or a task, one call at a time.

const { bundleFile, tempDir } = workerData as WorkerSetup;
const port = parentPort as MessagePort;
let loaded: LoadedJob | undefined;
const host: Host = {
  store: new AnyStore(),
  tempDir,
  loadJob: async (): Promise<LoadedJob> => (loaded ??= loadJob(bundleFile)),
};

async function answer(call: Call): Promise<Reply> {
  try {
    return { result: await ("task" in call ? runTask(host, call) : coordinate(host, call.run, call.previousWave)) };
  } catch (error) {
    return { failure: failureOf(error), name: error instanceof RunError ? error.name : "Error" };
  }
}

port.on("message", async (call: Call): Promise<void> => port.postMessage(await answer(call)));
