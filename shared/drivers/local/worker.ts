import { type MessagePort, parentPort } from "node:worker_threads";
import { RunError } from "../../base/errors.ts";
import type { NextStep } from "../../builtins/engine.ts";
import { failureOf } from "../../ledger/failure.ts";
import type { Host } from "../../seams/host.ts";
import { localHost, perform } from "./local-host.ts";
import type { Reply, WorkerCall, WorkerSetup } from "./pool.ts";
import { sendPrintedText } from "./printed-text.ts";

/** A worker thread is the laptop's Lambda: it runs the coordinator or a task, one call at a time. */
export function serve(onRunEnd: () => void): void {
  const port = parentPort as MessagePort;
  port.once("message", (setup: WorkerSetup & { readonly untaken: Int32Array }): void => {
    sendPrintedText(port, setup.untaken);
    const host = localHost(setup);
    port.on("message", async (call: WorkerCall): Promise<void> => {
      // While the port keeps the thread alive, a job that waits for nothing would not be noticed.
      port.unref();
      const reply = await answer(host, call);
      port.ref();
      if ("result" in reply && (reply.result as NextStep | undefined)?.phase === "done") onRunEnd();
      port.postMessage(reply);
    });
  });
}

async function answer(host: Host, call: WorkerCall): Promise<Reply> {
  try {
    return { result: await perform(host, call) };
  } catch (error) {
    return { failure: failureOf(error), name: error instanceof RunError ? error.name : "Error" };
  }
}
