import bytes from "bytes";
import type { Job } from "../api/job.ts";
import type { RequestSettings } from "../api/settings.ts";
import { resolveSettings } from "../api/settings.ts";
import { UsageError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { codecByName } from "../formats/compression/codecs.ts";
import type { Reader } from "../formats/reader.ts";
import type { SampleShare, StagePlan } from "../ledger/plan.ts";
import type { RunRequest } from "../ledger/request.ts";
import type { InputFile, Split } from "../ledger/split.ts";
import type { Store } from "../store/store.ts";
import { firstRecords } from "./first-records.ts";
import { bindInputs } from "./listing/bind-inputs.ts";
import { planSamples, sampleStride } from "./sampling.ts";
import { defaultReducers, isDivisible, mostMaps, splitLimit } from "./sizing.ts";
import { defaultSplitSize, planSplits, totalSize, wantedBytes } from "./splits.ts";
import { inputFormats, inputReaders, stagesOf } from "./stages.ts";

/** How one stage would be run. It depends on the job and the inputs alone, never on the machine. */
export interface StageLayout {
  readonly plan: StagePlan;
  readonly splitSize: number;
  readonly splits: readonly Split[];
  /** Inputs whose format must be scanned before a file that is cut can be mapped. */
  readonly scanned: readonly string[];
  /** What is read to sample a total order, unless every split is. */
  readonly samples?: readonly SampleShare[];
}

/** The layout of the first stage. Those of the others follow from what it writes. */
export interface RunLayout extends StageLayout {
  readonly files: readonly InputFile[];
  readonly side: readonly InputFile[];
  /** Every file that the request names, even those past its `limit`. */
  readonly listed: readonly InputFile[];
  /** Of every stage, for an input of that many bytes. */
  readonly planFor: readonly ((inputBytes: number) => StagePlan)[];
}

/** Text usually shrinks about this much. */
const GZIP_RATIO = 5;

export async function layOut(
  store: Store,
  lastJob: Job,
  request: Pick<RunRequest, "inputs" | "settings">,
  heldInput?: InputFile,
): Promise<RunLayout> {
  const jobs = stagesOf(lastJob);
  const first = jobs[0] as Job;
  const mainNames = [...inputFormats(first).keys()];
  const sideNames = [...new Set(jobs.flatMap((job) => Object.keys(job.side ?? {})))];
  const twice = sideNames.find((name) => mainNames.includes(name));
  if (twice) throw new UsageError(`The job has both an input and a side input named "${twice}". Rename one.`);

  const all = heldInput ? [] : await bindInputs(store, request.inputs, [...mainNames, ...sideNames]);
  const readers = heldInput ? new Map<string, Reader>() : await inputReaders(first);
  const main = all.filter((file) => mainNames.includes(file.input));
  const limit = request.settings?.limit;
  const files = heldInput ? [heldInput] : limit ? await firstRecords(store, main, readers, limit) : main;
  const side = all.filter((file) => sideNames.includes(file.input));
  refuseOversize(files, side);

  const planFor = jobs.map((_, stage) => (bytes: number) => planStage(jobs, stage, request.settings, bytes));
  // A mistake in a later stage is told before the first has run.
  for (const plan of planFor) plan(0);
  return { ...layOutStage(planFor[0]!(textBytes(files)), files, readers), files, side, listed: all, planFor };
}

export function planStage(
  jobs: readonly Job[],
  stage: number,
  settings: RequestSettings | undefined,
  inputBytes: number,
): StagePlan {
  const job = jobs[stage] as Job;
  const combines = Boolean(job.combine ?? job.aggregate);
  const fixed = (stage === jobs.length - 1 ? settings?.reducers : undefined) ?? job.reducers;
  if (fixed === 0 && (combines || job.reduce)) {
    throw new UsageError("With 0 reducers the job's reduce, combine or aggregate would never run. Set at least 1.");
  }
  const reducers = fixed ?? defaultReducers(inputBytes, combines);
  const ranged = job.partition === "range" && reducers > 1;
  const divisible = isDivisible(job, fixed !== undefined);
  return { settings: resolveSettings(job.settings, settings), reducers, combines, ranged, divisible };
}

/** An input that has no reader is held in memory, and may be cut anywhere. */
export function layOutStage(
  plan: StagePlan,
  files: readonly InputFile[],
  readers: ReadonlyMap<string, Reader>,
): StageLayout {
  const splittable = (file: InputFile): boolean =>
    !file.cutoff && (readers.get(file.input)?.splittable(file.path) ?? true);
  const readsEmpty = (file: InputFile): boolean => readers.get(file.input)?.readsEmptyFiles ?? false;
  const { splitSize, splits } = cutIntoSplits(files, plan, splittable, readsEmpty);
  const enterable = (file: InputFile): boolean => readers.get(file.input)?.unit === "byte" && splittable(file);
  const stride = sampleStride(textBytes(files), plan.reducers);
  const samples = plan.ranged ? planSamples(splits, plan.reducers, stride, enterable) : undefined;
  return { plan, splitSize, splits, samples, scanned: [...readers.keys()].filter((name) => readers.get(name)?.scan) };
}

function cutIntoSplits(
  files: readonly InputFile[],
  { settings, reducers, combines }: StagePlan,
  splittable: (file: InputFile) => boolean,
  readsEmpty: (file: InputFile) => boolean,
): Pick<StageLayout, "splitSize" | "splits"> {
  const most = settings.splitSize === undefined ? mostMaps(textBytes(files), reducers) : splitLimit(reducers);
  const parallelism = Math.min(settings.maxConcurrency, most);
  // Files seldom divide evenly, so the default size grows until the splits are few enough.
  for (let splitSize = settings.splitSize ?? defaultSplitSize(files, combines, most), growth = 1; ; growth *= 1.05) {
    const size = Math.ceil(splitSize * growth);
    const splits = takeUpTo(most, planSplits(files, size, parallelism / growth, splittable, readsEmpty));
    if (splits) return { splitSize: size, splits };
    if (settings.splitSize === undefined) continue;
    throw new UsageError(
      `A split size of ${bytes.format(splitSize)} makes more than ${most} splits, the limit with ${reducers} reducers. ` +
        "Raise splitSize, or leave it unset.",
    );
  }
}

function takeUpTo(most: number, all: Iterable<Split>): Split[] | undefined {
  const splits: Split[] = [];
  for (const split of all) if (splits.push(split) > most) return undefined;
  return splits;
}

/** A cut file has a split to each piece. What holds at the end of its last piece is of no use. */
export function needsScan([piece]: Split, scanned: readonly string[]): boolean {
  return piece !== undefined && piece.end < piece.size && scanned.includes(piece.input);
}

/** About how many bytes the files hold once they are unpacked. */
export function textBytes(files: readonly Pick<InputFile, "path" | "size" | "cutoff">[]): number {
  return files.reduce(
    (total, { path, size, cutoff }) => total + (cutoff?.bytes ?? size * (codecByName(path) ? GZIP_RATIO : 1)),
    0,
  );
}

function refuseOversize(files: readonly InputFile[], side: readonly InputFile[]): void {
  const gzip = files.find((file) => codecByName(file.path) && wantedBytes(file) > LIMITS.gzipFileBytes);
  if (gzip) {
    throw new UsageError(
      `${gzip.path} is over the limit of ${bytes.format(LIMITS.gzipFileBytes)} for a compressed file, which one task must read whole. ` +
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

export function unpackedBytes(split: Split): number {
  return textBytes(split.map(({ path, start, end, cutoff }) => ({ path, cutoff, size: end - start })));
}
