import type { Worker } from "node:worker_threads";
import { messageOf, RunError, UsageError } from "../../base/errors.ts";
import type { Failure } from "../../ledger/failure.ts";
import { masked } from "../../ledger/secrets.ts";
import type { TaskRef, TaskSize } from "../../ledger/wave.ts";
import { PrintedText } from "./printed-text.ts";
import { LARGER, takeThread } from "./threads.ts";

/** A worker's first message, to which the pool adds `untaken`. */
export interface WorkerSetup {
  readonly bundleFile: string;
  readonly tempDir: string;
  readonly cache?: string;
  /** How many tasks run at once. */
  readonly workers: number;
  readonly taskSizes: readonly TaskSize[];
  /** How many threads to start at once, and not only when a call needs one. */
  readonly early: number;
  /** The file that holds what standard input gave. */
  readonly stdinFile?: string;
}

export type WorkerCall = TaskRef | { readonly run: string; readonly previousWave?: string };
export type Reply = { readonly result: unknown } | { readonly failure: Failure; readonly name: string };

/** Where the calls of a local run are made. */
export interface Workers {
  /** `signal` ends the call's worker. */
  call<Result>(call: WorkerCall, signal?: AbortSignal): Promise<Result>;
  /** Once it has resolved, no call writes anything more. */
  stop(): Promise<void>;
}

/** Worker threads, started as calls need them. The caller bounds how many calls run at once. */
export class Pool implements Workers {
  private readonly setup: WorkerSetup;
  private readonly onLog: (line: string) => void;
  private readonly all = new Set<Worker>();
  /** The last has been at work most recently, and so has the most code compiled. */
  private readonly idle = new Set<Worker>();
  /** The one that has the coordinator's code compiled. */
  private coordinator: Worker;

  constructor(setup: WorkerSetup, onLog: Pool["onLog"]) {
    this.setup = setup;
    this.onLog = onLog;
    // The first one loads while the job is being bundled.
    this.coordinator = this.start();
    this.idle.add(this.coordinator);
  }

  /** Rejects with a `RunError` as the call did, or with a plain `Error` for what may pass, such as a worker's death. */
  async call<Result>(call: WorkerCall, signal?: AbortSignal): Promise<Result> {
    const heapMb = "task" in call && call.size?.name === LARGER ? call.size.memoryMb : undefined;
    const worker = heapMb ? this.start(heapMb) : this.usualWorker(call);
    this.idle.delete(worker);
    const end = (): unknown => worker.terminate();
    signal?.addEventListener("abort", end);
    const reply = await replyOf(worker, call).finally(() => signal?.removeEventListener("abort", end));
    if (heapMb || signal?.aborted) end();
    else this.idle.add(worker);
    if ("result" in reply) return reply.result as Result;
    const { message, ...place } = reply.failure;
    if (reply.name === "Error") throw new Error(message);
    throw reply.name === "UsageError" ? new UsageError(message, place) : new RunError(message, place);
  }

  /** Ends every worker, in the middle of a call if need be. */
  async stop(): Promise<void> {
    await Promise.all([...this.all].map((worker) => worker.terminate()));
  }

  private usualWorker(call: WorkerCall): Worker {
    const warmest = (): Worker => [...this.idle].at(-1) ?? this.start();
    if ("task" in call) return warmest();
    if (!this.idle.has(this.coordinator)) this.coordinator = warmest();
    // The other cores have nothing to do while a run is planned.
    while (!call.previousWave && this.all.size < this.setup.early) this.idle.add(this.start());
    return this.coordinator;
  }

  private start(heapMb?: number): Worker {
    const worker = takeThread(heapMb);
    const printed = new PrintedText((line) => this.onLog(masked(line)));
    worker.postMessage({ ...this.setup, untaken: printed.untaken });
    worker.on("message", (message: string | Reply) => {
      if (typeof message === "string") printed.take(message);
      else worker.emit("reply", message);
    });
    // A worker that dies while idle is only forgotten.
    worker.on("error", () => this.idle.delete(worker));
    worker.on("exit", () => {
      printed.end();
      this.all.delete(worker);
      this.idle.delete(worker);
    });
    this.all.add(worker);
    return worker;
  }
}

function replyOf(worker: Worker, call: WorkerCall): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const onError = (error: unknown): void =>
      reject(new Error(`its worker died: ${messageOf(error)}`, { cause: error }));
    const onExit = (code: number): void => reject(new Error(`its worker exited with code ${code}`));
    worker.once("error", onError).once("exit", onExit);
    worker.once("reply", (reply: Reply) => {
      worker.off("error", onError).off("exit", onExit);
      resolve(reply);
    });
    worker.postMessage(call);
  });
}
