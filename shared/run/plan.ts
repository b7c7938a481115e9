import bytes from "bytes";
import { UsageError } from "../api/errors.ts";
import type { Job } from "../api/job.ts";
import { GB, LIMITS, MB } from "../api/limits.ts";
import { resolveSettings, type Settings } from "../api/settings.ts";
import { isGzip } from "../input/file-bytes.ts";
import { defaultSplitSize, type InputFile, planSplits, type Split, totalSize } from "../input/splits.ts";
import type { Store } from "../store/store.ts";
import { bindInputs } from "./bind-inputs.ts";
import type { Host, LoadedJob } from "./host.ts";
import { type Lines, writeLines } from "./json-lines.ts";
import { newAttemptId } from "./names.ts";
import { inspectOutput } from "./occupied.ts";
import { type RunRecords, WORK_VERSION } from "./records.ts";
import type { RunRequest } from "./request.ts";
import { inputFormats, inputReaders, stagesOf } from "./stages.ts";

export interface StagePlan {
  readonly settings: Settings;
  readonly reducers: number;
  /** Whether the job has `combine` or `aggregate`. */
  readonly combines: boolean;
  readonly ranged: boolean;
}

/** How a request would be run. It depends on the job and the inputs alone, never on the machine. */
export interface Layout {
  readonly files: readonly InputFile[];
  readonly side: readonly InputFile[];
  readonly splitSize: number;
  /** Of the first stage. */
  readonly splits: readonly Split[];
  /** Inputs whose format must be scanned before a file that is cut can be mapped. */
  readonly scanned: readonly string[];
  readonly stages: readonly StagePlan[];
}

/** A layout as it is stored, once. It pins every input by its version and the job by its hash. */
export interface Plan extends Omit<Layout, "files" | "splits"> {
  /** See `WORK_VERSION`. Absent in version 1. */
  readonly workVersion?: number;
  readonly request: RunRequest;
  readonly jobHash: string;
  /** The run whose result was in the output at the start. No other is overwritten. */
  readonly replaces?: string;
  readonly startedAt: number;
  readonly input: { readonly files: number; readonly bytes: number };
  /** Kept apart, since a million files make it large and tasks do not need it. */
  readonly splits: Lines;
  readonly splitCount: number;
  /** How many splits need a scan. */
  readonly scanCount: number;
  /** For the whole run: the most that any of its stages allows. */
  readonly maxBadRecords: number;
}

/** Text usually shrinks about this much. */
const GZIP_RATIO = 5;

export async function layOut(
  store: Store,
  lastJob: Job,
  request: Pick<RunRequest, "inputs" | "settings">,
): Promise<Layout> {
  const jobs = stagesOf(lastJob);
  const first = jobs[0] as Job;
  const mainNames = [...inputFormats(first).keys()];
  const sideNames = [...new Set(jobs.flatMap((job) => Object.keys(job.side ?? {})))];
  const twice = sideNames.find((name) => mainNames.includes(name));
  if (twice) throw new UsageError(`The job has both an input and a side input named "${twice}". Rename one.`);

  const all = await bindInputs(store, request.inputs, [...mainNames, ...sideNames]);
  const files = all.filter((file) => mainNames.includes(file.input));
  const side = all.filter((file) => sideNames.includes(file.input));
  refuseOversize(files, side);

  const stages = jobs.map((job, index): StagePlan => {
    const asked = index === jobs.length - 1 ? request.settings?.reducers : undefined;
    const reducers = asked ?? job.reducers ?? defaultReducers(textBytes(files));
    const combines = Boolean(job.combine ?? job.aggregate);
    if (reducers === 0 && (combines || job.reduce)) {
      throw new UsageError("With 0 reducers the job's reduce, combine or aggregate would never run. Set at least 1.");
    }
    const ranged = job.partition === "range" && reducers > 1;
    return { settings: resolveSettings(job.settings, request.settings), reducers, combines, ranged };
  });

  const readers = await inputReaders(first);
  const stage = stages[0] as StagePlan;
  const splitSize = stage.settings.splitSize ?? defaultSplitSize(files, stage.combines);
  const splits = splitsOf(files, splitSize, stage, (file) => readers.get(file.input)?.splittable(file.path) === true);
  return { files, side, splitSize, splits, stages, scanned: mainNames.filter((name) => readers.get(name)?.scan) };
}

/** `outdated` is the plan that an earlier version made for the run. */
export async function writePlan(host: Host, records: RunRecords, outdated?: Plan): Promise<Plan> {
  const startedAt = Date.now();
  const request = await records.request.need();
  const { job, hash } = await host.loadJob(request.job);
  const { files, splits, ...layout } = await layOut(host.store, job, request);
  const replaced = await inspectOutput(records, request, [...files, ...layout.side], host.hasEnded);
  const path = `${records.data(0)}/splits.${newAttemptId()}`;
  const lines = await writeLines(host.store, path, splits);
  return records.plan.claim({
    ...layout,
    workVersion: WORK_VERSION,
    request,
    jobHash: hash,
    replaces: outdated ? outdated.replaces : replaced?.run,
    startedAt,
    input: { files: files.length, bytes: totalSize(files) },
    splits: { path, start: 0, end: lines.at(-1)?.end ?? 0 },
    splitCount: splits.length,
    scanCount: splits.filter((split) => needsScan(split, layout.scanned)).length,
    maxBadRecords: Math.max(...layout.stages.map((stage) => stage.settings.maxBadRecords)),
  });
}

/** The job that a plan was made for, or a failure if other code has been deployed since. */
export async function plannedJob(host: Host, plan: Plan): Promise<LoadedJob> {
  const loaded = await host.loadJob(plan.request.job);
  if (loaded.hash === plan.jobHash) return loaded;
  throw new UsageError(
    `The code of the job ${plan.request.job} has changed since this run began. Start a new run, or deploy the old code and resume.`,
  );
}

export function splitsOf(
  files: readonly InputFile[],
  splitSize: number,
  { settings, reducers }: StagePlan,
  splittable: (file: InputFile) => boolean,
): Split[] {
  const most = Math.min(LIMITS.splits, Math.floor(LIMITS.segments / Math.max(1, reducers)));
  const splits: Split[] = [];
  for (const split of planSplits(files, splitSize, settings.maxConcurrency, splittable)) {
    if (splits.push(split) <= most) continue;
    throw new UsageError(
      `A split size of ${bytes.format(splitSize)} makes more than ${most} splits, the limit with ${reducers} reducers. ` +
        "Raise splitSize, or leave it unset.",
    );
  }
  return splits;
}

/** A cut file has a split to each piece. What holds at the end of its last piece is of no use. */
export function needsScan([piece]: Split, scanned: readonly string[]): boolean {
  return piece !== undefined && piece.end < piece.size && scanned.includes(piece.input);
}

/** About how many bytes the files hold once they are unpacked. */
export function textBytes(files: readonly Pick<InputFile, "path" | "size">[]): number {
  return files.reduce((total, { path, size }) => total + size * (isGzip(path) ? GZIP_RATIO : 1), 0);
}

/** Past 1,000 reducers, more are added only to keep a partition well inside a Lambda's disk. */
function defaultReducers(inputBytes: number): number {
  const wanted = Math.max(1, Math.min(1000, Math.round(inputBytes / (64 * MB))), Math.ceil(inputBytes / (4 * GB)));
  return Math.min(wanted, LIMITS.reducers);
}

function refuseOversize(files: readonly InputFile[], side: readonly InputFile[]): void {
  const gzip = files.find((file) => isGzip(file.path) && file.size > LIMITS.gzipFileBytes);
  if (gzip) {
    throw new UsageError(
      `${gzip.path} is over the limit of ${bytes.format(LIMITS.gzipFileBytes)} for gzip, which one task must read whole. ` +
        "Unpack it, or cut it into smaller files.",
      { file: gzip.path },
    );
  }
  if (totalSize(side) > LIMITS.sideInputBytes) throw sideInputsTooLarge();
}

export function sideInputsTooLarge(): UsageError {
  return new UsageError(
    `The side inputs are over the limit of ${bytes.format(LIMITS.sideInputBytes)}, as every task holds them in memory. ` +
      "Make the large one a named input, and join in reduce.",
  );
}
