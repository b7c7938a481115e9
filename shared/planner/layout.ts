import bytes from "bytes";
import type { Job } from "../api/job.ts";
import { resolveSettings } from "../api/settings.ts";
import { UsageError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { GB, MB } from "../base/units.ts";
import { codecByName } from "../formats/compression/codecs.ts";
import type { Reader } from "../formats/reader.ts";
import type { StagePlan } from "../ledger/plan.ts";
import type { RunRequest } from "../ledger/request.ts";
import type { InputFile, Split } from "../ledger/split.ts";
import type { Store } from "../store/store.ts";
import { bindInputs } from "./listing/bind-inputs.ts";
import { defaultSplitSize, planSplits, totalSize } from "./splits.ts";
import { inputFormats, inputReaders, stagesOf } from "./stages.ts";

/** How a request would be run. It depends on the job and the inputs alone, never on the machine. */
export interface RunLayout {
  readonly files: readonly InputFile[];
  readonly side: readonly InputFile[];
  readonly splitSize: number;
  /** Of the first stage. */
  readonly splits: readonly Split[];
  /** Inputs whose format must be scanned before a file that is cut can be mapped. */
  readonly scanned: readonly string[];
  readonly stages: readonly StagePlan[];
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
  const files = heldInput ? [heldInput] : all.filter((file) => mainNames.includes(file.input));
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

  const readers = heldInput ? new Map<string, Reader>() : await inputReaders(first);
  const stage = stages[0] as StagePlan;
  const splitSize = stage.settings.splitSize ?? defaultSplitSize(files, stage.combines);
  const splits = splitsOf(
    files,
    splitSize,
    stage,
    (file) => readers.get(file.input)?.splittable(file.path) ?? true,
    (file) => readers.get(file.input)?.readsEmptyFiles ?? false,
  );
  return { files, side, splitSize, splits, stages, scanned: mainNames.filter((name) => readers.get(name)?.scan) };
}

export function splitsOf(
  files: readonly InputFile[],
  splitSize: number,
  { settings, reducers }: StagePlan,
  splittable: (file: InputFile) => boolean,
  readsEmpty?: (file: InputFile) => boolean,
): Split[] {
  const most = Math.min(LIMITS.splits, Math.floor(LIMITS.segments / Math.max(1, reducers)));
  const splits: Split[] = [];
  for (const split of planSplits(files, splitSize, settings.maxConcurrency, splittable, readsEmpty)) {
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
  return files.reduce((total, { path, size }) => total + size * (codecByName(path) ? GZIP_RATIO : 1), 0);
}

/** Past 1,000 reducers, more are added only to keep a partition well inside a Lambda's disk. */
function defaultReducers(inputBytes: number): number {
  const wanted = Math.max(1, Math.min(1000, Math.round(inputBytes / (64 * MB))), Math.ceil(inputBytes / (4 * GB)));
  return Math.min(wanted, LIMITS.reducers);
}

function refuseOversize(files: readonly InputFile[], side: readonly InputFile[]): void {
  const gzip = files.find((file) => codecByName(file.path) && file.size > LIMITS.gzipFileBytes);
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
