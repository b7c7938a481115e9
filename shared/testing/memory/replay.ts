import { tmpdir } from "node:os";
import { gunzipSync } from "node:zlib";
import type { Job } from "../../api/job.ts";
import type { RequestSettings } from "../../api/settings.ts";
import { driveInProcess } from "../../drivers/in-process.ts";
import type { Host, LoadedJob } from "../../host/host.ts";
import { summaryRecord } from "../../ledger/output-files.ts";
import { parseRequest } from "../../ledger/request.ts";
import { RunLedger } from "../../ledger/run-ledger.ts";
import type { Split } from "../../ledger/split.ts";
import type { Summary } from "../../ledger/summary.ts";
import { formatsIn } from "../../planner/inputs.ts";
import { totalSize } from "../../planner/splits.ts";
import { graphOf } from "../../planner/stages.ts";
import { MemoryStore } from "../../store/memory-store.ts";
import { type Attempt, isLastStage } from "../../task/attempt.ts";
import { readSideInputs } from "../../task/job/side-inputs.ts";
import type { Pieces } from "../../task/pieces.ts";
import { STORED_PIECES } from "../../task/pieces.ts";
import type { RecordSource } from "../../task/sources/source.ts";
import { copy, type Dataset } from "./dataset.ts";
import { type HeldFile, heldFiles } from "./held-files.ts";
import { copyingSink, memorySink } from "./memory-sink.ts";
import { memorySource } from "./memory-source.ts";

export interface ReplayOptions {
  readonly params?: Readonly<Record<string, string>>;
  readonly settings?: RequestSettings;
  /** About how many map tasks share the records. @default 1 */
  readonly splits?: number;
  /** The job is an early stage of a chain: its records go to another stage, and need not fit an output format. */
  readonly feedsStage?: boolean;
  readonly trace?: LoadedJob["trace"];
}

export interface Replayed {
  /** What the job yielded, part after part. */
  readonly records: unknown[];
  /** The parts as the job's output format wrote them. */
  readonly text: string;
  readonly rejected: Rejected[];
  readonly summary: Summary;
}

export interface Rejected {
  readonly reason: string;
  /** In a reducer, the key. */
  readonly record: unknown;
}

const OUTPUT = "memory://replay/output";
const RUN = "memory://replay/run";

/** Runs a job on a dataset through the coordinator and the tasks, one task at a time. */
export async function replay(job: Job, dataset: Dataset, options: ReplayOptions = {}): Promise<Replayed> {
  const store = new MemoryStore();
  const held = heldFiles(graphOf(job), dataset.records);
  const size = Math.max(...held.map(totalSize));
  const settings = { ...options.settings, splitSize: Math.max(1, Math.ceil(size / (options.splits ?? 1))) };
  const request = parseRequest({ job: "job", inputs: ["dataset"], output: OUTPUT, params: options.params, settings });
  await new RunLedger(store, RUN).submit(request);

  const records: unknown[] = [];
  const host: Host = {
    store,
    loadJob: async () => ({ job, hash: "", trace: options.trace }),
    tempDir: tmpdir(),
    heldInput: held.map((files) => files.map(({ records: _, ...file }) => file)),
  };
  await driveInProcess(host, RUN, memoryPieces(held.flat(), dataset.side, records, options));

  const summary = await summaryRecord(store, OUTPUT).need();
  const result = { records, text: "", rejected: [] as Rejected[], summary };
  for (const { name } of summary.files.filter((file) => file.records > 0)) {
    const bytes = (await store.get(`${OUTPUT}/${name}`)) as Buffer;
    if (name.startsWith("_rejected/")) result.rejected.push(...rejectedRecords(String(bytes), dataset));
    else result.text += name.endsWith(".gz") ? gunzipSync(bytes) : bytes;
  }
  return result;
}

/** The dataset takes the place of files, and the last stage adds its records to `yielded`. */
function memoryPieces(
  held: readonly HeldFile[],
  side: Dataset["side"],
  yielded: unknown[],
  { feedsStage }: ReplayOptions,
): Pieces {
  // A replay has no deadline, so no task begins inside a split.
  async function* source(attempt: Attempt, split: Split): RecordSource {
    for (const piece of split) {
      const records = held.find(({ path }) => path === piece.path)?.records;
      yield* records ? memorySource(records, piece) : await STORED_PIECES.source(attempt, [piece]);
    }
  }
  return {
    source: async (attempt, split) => source(attempt, split),
    async sideInputs({ job, ledger, stagePlan }) {
      const ofFiles = [...formatsIn(job.side).keys()].map((name) => [name, side[name]?.map(copy)]);
      return {
        ...(await readSideInputs(ledger.store, job, stagePlan.sideFiles ?? [])),
        ...Object.fromEntries(ofFiles),
      };
    },
    async sink(attempt) {
      if (!isLastStage(attempt)) return STORED_PIECES.sink(attempt);
      return feedsStage ? memorySink(yielded) : copyingSink(await STORED_PIECES.sink(attempt), yielded);
    },
  };
}

/** A record of the dataset is given back as it was, which its JSON may not be. */
function rejectedRecords(lines: string, { records }: Dataset): Rejected[] {
  const held = new Map(records.map(({ file, offset, record }) => [`${offset} ${file}`, record]));
  return lines
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line))
    .map(({ file, offset, reason, record }) => ({ reason, record: held.get(`${offset} ${file}`) ?? record }));
}
