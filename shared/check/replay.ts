import { tmpdir } from "node:os";
import { RunError, UsageError } from "../api/errors.ts";
import { type Format, text } from "../api/formats.ts";
import { type Context, from, type Job } from "../api/job.ts";
import type { RequestSettings } from "../api/settings.ts";
import { coordinate } from "../run/coordinate.ts";
import type { Host, LoadedJob } from "../run/host.ts";
import { summaryRecord } from "../run/occupied.ts";
import { RunRecords } from "../run/records.ts";
import { parseRequest } from "../run/request.ts";
import { stagesOf } from "../run/stages.ts";
import type { Summary } from "../run/summary.ts";
import { runTask } from "../run/task.ts";
import type { TaskRef } from "../run/task-spec.ts";
import { MemoryStore } from "../store/memory-store.ts";
import { copy, type Dataset, type HeldRecord } from "./dataset.ts";

export interface ReplayOptions {
  readonly params?: Readonly<Record<string, string>>;
  readonly settings?: RequestSettings;
  /** About how many map tasks share the records. @default 1 */
  readonly splits?: number;
  /** The job is an early stage of a chain: its records go to another stage, and need not fit an output format. */
  readonly handsOn?: boolean;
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

// The engine reads files, and a held record may be anything. So the input is a file of record numbers, one a line,
// and the first stage looks each one up.
const NUMBERS = "memory://replay/numbers";
const LINE_BYTES = 10;
const OUTPUT = "memory://replay/output";
const RUN = "memory://replay/run";

/** Runs a job on a dataset through the coordinator and the tasks, one task at a time. */
export async function replay(job: Job, dataset: Dataset, options: ReplayOptions = {}): Promise<Replayed> {
  const store = new MemoryStore();
  const records: unknown[] = [];
  const stages = stagesOf(job).map((stage, index) => fromDataset(stage, dataset, index === 0));
  const chain = stages.reduce((before, stage) => ({ ...stage, input: from(before) }));
  const collector: Job = { input: from(chain), map: (record) => records.push(record), reducers: 0 };
  const loaded = { job: options.handsOn ? collector : watched(chain, records), hash: "", trace: options.trace };
  const numbers = dataset.records.map((_, index) => `${String(index).padStart(LINE_BYTES - 1)}\n`).join("");
  await store.put(NUMBERS, Buffer.from(numbers));
  const splitSize = Math.max(LINE_BYTES, Math.ceil(numbers.length / (options.splits ?? 1)));
  const settings = { ...options.settings, splitSize };
  await new RunRecords(store, RUN).submit(
    parseRequest({ job: "job", inputs: [NUMBERS], output: OUTPUT, params: options.params, settings }),
  );
  try {
    await drive({ store, loadJob: async () => loaded, tempDir: tmpdir() });
  } catch (error) {
    throw relocated(error, dataset);
  }

  const summary = await summaryRecord(store, OUTPUT).need();
  const result = { records, text: "", rejected: [] as Rejected[], summary };
  for (const { name } of summary.files) {
    const content = String(await store.get(`${OUTPUT}/${name}`));
    if (!name.startsWith("_rejected/")) result.text += content;
    else for (const line of content.trimEnd().split("\n")) result.rejected.push(rejectedRecord(line, dataset));
  }
  return result;
}

async function drive(host: Host): Promise<void> {
  for (let step = await coordinate(host, RUN); step.phase !== "done"; step = await coordinate(host, RUN, step.id)) {
    const tasks: TaskRef[] = JSON.parse(String(await host.store.get(step.tasks)));
    for (const task of tasks) await runTask(host, task);
  }
}

/** The same job, which also adds each output record to `yielded`. */
function watched(job: Job, yielded: unknown[]): Job {
  const format = (job.output ?? text()) as Format<unknown, unknown>;
  // `folder` is the one function that is shown every output record, with or without `reduce`.
  const folder = (record: unknown): string => {
    yielded.push(copy(record));
    return format.options.folder ? format.options.folder(record) : "parts";
  };
  return { ...job, output: { ...format, options: { ...format.options, gzip: false, folder } } };
}

/** The same stage with its side inputs, and if it is the first its records, taken from the dataset. */
function fromDataset(job: Job, dataset: Dataset, first: boolean): Job {
  const views = new WeakMap<Context, Context & { file: string; offset: number }>();
  const view = (ctx: Context): Context & { file: string; offset: number } => {
    if (!views.has(ctx)) {
      const side = Object.fromEntries(Object.keys(job.side ?? {}).map((name) => [name, dataset.side[name]?.map(copy)]));
      const position = first
        ? { file: { value: "", writable: true }, offset: { value: 0, writable: true } }
        : undefined;
      views.set(ctx, Object.create(ctx, { side: { value: side }, ...position }));
    }
    return views.get(ctx)!;
  };
  const lookUp: Job["map"] = (line, emit, ctx) => {
    const { input, file, offset, record, problem } = dataset.records[Number(line)] as HeldRecord;
    if (problem !== undefined) return ctx.reject(problem);
    const given = input ? { from: input, record: copy(record) } : copy(record);
    return job.map(given, emit, Object.assign(view(ctx), { file, offset }));
  };
  return {
    ...job,
    input: undefined,
    side: undefined,
    setup: job.setup && ((ctx) => job.setup!(view(ctx))),
    map: first ? lookUp : (record, emit, ctx) => job.map(record, emit, view(ctx)),
    cleanup: job.cleanup && ((emit, ctx) => job.cleanup!(emit, view(ctx))),
    reduce: job.reduce && ((key, values, ctx) => job.reduce!(key, values, view(ctx))),
  };
}

/** An error that names a line of the numbers is made to name the record. */
function relocated(error: unknown, { records }: Dataset): unknown {
  if (!(error instanceof RunError) || error instanceof UsageError) return error;
  const [label, byte] = new RegExp(`${NUMBERS}, byte (\\d+)`).exec(error.message) ?? [];
  if (!label) return error;
  const { file, unit, offset } = records[Number(byte) / LINE_BYTES] as HeldRecord;
  const message = error.message.replace(label, () => `${file}, ${unit} ${offset}`);
  return new RunError(message, { ...error.place, file, offset }, error.cause);
}

function rejectedRecord(line: string, { records }: Dataset): Rejected {
  const { file, reason, record } = JSON.parse(line);
  return { reason, record: file === NUMBERS ? records[Number(record)]?.record : record };
}
