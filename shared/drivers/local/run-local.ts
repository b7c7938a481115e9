import { existsSync, rmSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, extname, join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { MB } from "../../base/units.ts";
import { validate, wholeNumber } from "../../base/validate.ts";
import { parseRequest, type RunRequest, withAbsoluteOutputs } from "../../ledger/request.ts";
import { runId } from "../../ledger/run-id.ts";
import { publishedSummary, RunLedger } from "../../ledger/run-ledger.ts";
import { keepSecretsOf } from "../../ledger/secrets.ts";
import type { Summary } from "../../ledger/summary.ts";
import { AnyStore } from "../../store/any-store.ts";
import { FileStore } from "../../store/file/file-store.ts";
import { isLocalFile } from "../../store/store.ts";
import { bundleJobAsync } from "../bundler/bundle.ts";
import { jobFile } from "../bundler/job-file.ts";
import { placeBundle } from "../bundler/located-files.ts";
import type { RunProgress } from "../progress.ts";
import { CacheFolder, type CacheOptions } from "./cache-folder.ts";
import { LocalDriver } from "./local-driver.ts";
import { Pool, type WorkerSetup, type Workers } from "./pool.ts";
import { newTempFolder, removeDeadRuns } from "./run-folders.ts";
import { threadSizes } from "./threads.ts";

const MOST_EARLY_THREADS = 4;

export interface LocalOptions extends CacheOptions {
  /** How many tasks run at once, if the job's `maxConcurrency` allows. @default the number of cores */
  readonly workers?: number;
  /** Stops the run, and removes all that it has written. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: RunProgress) => void;
  /** Gets each line that the job prints. @default writes it to standard error */
  readonly onLog?: (line: string) => void;
}

/** Runs a job on worker threads. The request's `job` is a file or an example's name. */
export function runLocal(given: RunRequest, options: LocalOptions = {}): Promise<Summary> {
  return runLocalOn((setup) => new Pool(setup, options.onLog ?? console.error), given, options);
}

/** The same for the command line, which has a say in how the workers are set up. */
export async function runLocalOn(
  startWorkers: (setup: WorkerSetup) => Workers,
  given: RunRequest,
  options: Omit<LocalOptions, "onLog">,
): Promise<Summary> {
  const request = parseRequest(given);
  const workers = validate(wholeNumber(1, 1024), options.workers ?? availableParallelism(), "The number of workers");
  keepSecretsOf(request.params);
  const file = jobFile(request.job);
  const { output, outputs } = withAbsoluteOutputs(request);
  const cache = CacheFolder.of(options, output);
  if (request.settings?.cache && !cache)
    throw new UsageError("A local run needs a folder for its cache: set the option cache.");
  const settings = cache ? { ...request.settings, cache: true } : request.settings;
  cache?.create();

  const tempDir = newTempFolder();
  const bundleFile = join(tempDir, "job.cjs");
  const early = request.inputs.every(isSmallFile) ? 1 : Math.min(workers, MOST_EARLY_THREADS);
  const pool = startWorkers({ bundleFile, tempDir, cache: cache?.path, workers, early, taskSizes: threadSizes() });
  try {
    const ledger = new RunLedger(new AnyStore(), join(tempDir, runId()));
    await ledger.submit({ ...request, job: basename(file, extname(file)), output, outputs, settings });
    const [bundle] = await Promise.all([bundleJobAsync(file), removeDeadRuns(ledger.store)]);
    placeBundle(bundle, bundleFile);
    await new LocalDriver(ledger, pool, { ...options, workers }).run();
    for (const path of [output, ...Object.values(outputs ?? {})])
      if (isLocalFile(path)) new FileStore().removeOrphans(path);
    return await publishedSummary(ledger, (await ledger.outcome.need()).summary);
  } finally {
    await pool.stop();
    rmSync(tempDir, { recursive: true, force: true, maxRetries: 3 });
    cache?.prune();
  }
}

/** A run of such files is over before a second thread has started. */
function isSmallFile(input: string): boolean {
  if (!existsSync(input)) return false;
  const found = statSync(input);
  return found.isFile() && found.size < MB;
}
