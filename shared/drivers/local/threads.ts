import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { PACKAGE_ROOT } from "../bundler/package-root.ts";

let spare: Worker | undefined;

/** Starts the thread that `takeThread` will give next. If that is never called, it keeps no process alive. */
export function startSpareThread(): void {
  const forget = (): void => {
    if (spare === thread) spare = undefined;
  };
  const thread = startThread().on("error", forget).on("exit", forget);
  thread.unref();
  spare = thread;
}

/** A thread that runs `worker.ts`, and waits for its setup. */
export function takeThread(): Worker {
  const thread = spare ?? startThread();
  spare = undefined;
  thread.ref();
  return thread;
}

function startThread(): Worker {
  return new Worker(join(PACKAGE_ROOT, "dist/worker.cjs"), {
    execArgv: [],
    // What a task allocates dies within a few records, so V8's larger default only costs memory.
    resourceLimits: { maxYoungGenerationSizeMb: 24 },
    // Sockets take over the pipes of a streaming job, and Node would close those descriptors a second time.
    trackUnmanagedFds: false,
    stdout: true,
    stderr: true,
  });
}
