import { Console } from "node:console";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { RunError } from "../shared/api/errors.ts";
import { bundleJobAsync } from "../shared/client/bundle.ts";
import { jobFile } from "../shared/client/job-file.ts";
import type { LoadedJob } from "../shared/run/host.ts";
import { loadJob } from "../shared/run/load-job.ts";

/** Loads a job into this process, for a command that ends once it has printed what `use` found. */
export async function withJob<Result>(
  nameOrPath: string,
  use: (loaded: LoadedJob) => Promise<Result>,
): Promise<Result> {
  const bundle = await bundleJobAsync(jobFile(nameOrPath));
  const ours = globalThis.console;
  // Standard output is for the command's result.
  globalThis.console = new Console(process.stderr);
  try {
    return await Promise.race([use(load(bundle)), stalled()]);
  } finally {
    globalThis.console = ours;
    // The job may have left a timer or a connection open.
    setTimeout(() => process.stdout.write("", () => process.exit()), 500).unref();
  }
}

function load(bundle: string): LoadedJob {
  const folder = mkdtempSync(join(tmpdir(), "fanfold-"));
  try {
    writeFileSync(join(folder, "job.cjs"), bundle);
    return loadJob(join(folder, "job.cjs"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** With nothing left to wait for, Node would end the process as if it had succeeded. */
async function stalled(): Promise<never> {
  await new Promise((resolve) => process.once("beforeExit", resolve));
  throw new RunError("The job waits for a promise that can never settle. Look at what its async functions await.");
}
