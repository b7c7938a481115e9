import { realpathSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../api/errors.ts";
import { ifPresent } from "../store/file-errors.ts";
import { type Entry, isLocalFile, type Store } from "../store/store.ts";
import type { Host } from "./host.ts";
import { JsonRecord, type RunRecords } from "./records.ts";
import type { RunRequest } from "./request.ts";
import type { Summary } from "./summary.ts";

export const SUMMARY = "_run.json";
export const SUCCESS = "_SUCCESS";
export const FAILED = "_FAILED.json";

/** Publishing takes seconds. A local run that began it this long ago, on another machine, is taken to have ended. */
const PUBLISHING_MS = 15 * 60_000;

/** A run's claim on an output that it is replacing. It stands in the earlier run's summary until the parts are swapped. */
export interface Claim {
  readonly run: string;
  /** See `Host.driver`. */
  readonly driver?: string;
  /** In milliseconds since 1970. */
  readonly time: number;
  /** Every name below the output that a run has written or is about to write. */
  readonly files: readonly string[];
}

export type StoredSummary = Summary & { readonly claim?: Claim };

/** What is in an output that is to be replaced. */
export interface Replaced {
  /** The run that wrote or claimed it last. */
  readonly run: string;
  /** Names below the output. */
  readonly files: readonly string[];
}

export function summaryRecord(store: Store, output: string): JsonRecord<StoredSummary> {
  return new JsonRecord(store, `${output}/${SUMMARY}`);
}

export function ownerOf(summary: StoredSummary | undefined): string | undefined {
  return summary?.claim?.run ?? summary?.run;
}

/** The names of the files below an output, a `_FAILED.json` aside. */
export async function* occupants(store: Store, output: string): AsyncGenerator<string> {
  for await (const { path } of store.list(output)) {
    const name = path.slice(output.length + 1);
    if (name !== FAILED && !path.endsWith("/")) yield name;
  }
}

/**
 * Refuses an output that the run may not write to, and tells what it would replace. Only files that an earlier
 * summary names are ever replaced or removed.
 */
export async function inspectOutput(
  { store, id }: RunRecords,
  request: RunRequest,
  inputs: readonly Entry[] = [],
  hasEnded?: Host["hasEnded"],
): Promise<Replaced | undefined> {
  const { output } = request;
  if (!/^\w+:\/\/[^/]*$/.test(output) && (await store.stat(output))) {
    throw new UsageError(`The output ${output} is a file. Name a folder for the parts.`);
  }
  let earlier: StoredSummary | undefined;
  let written = new Set<string>();
  for await (const name of occupants(store, output)) {
    if (!earlier) {
      earlier = await summaryRecord(store, output).get();
      if (ownerOf(earlier) === id) return undefined;
      if (!earlier) throw await strayFile(store, output, name);
      await refuseInUse(store, request, earlier, hasEnded);
      written = new Set(earlier.claim?.files ?? earlier.files.map((file) => file.name));
    }
    // Other files may stay beside the parts, but one that is named like a part would be taken for one, or replaced.
    if (!written.has(name) && /(^|\/)part-[mr]-\d|^_rejected\//.test(name)) throw await strayFile(store, output, name);
  }
  if (!earlier) return undefined;
  refuseInputsAmong(inputs, output, new Set([...written, SUMMARY]));
  return { run: ownerOf(earlier)!, files: [...written] };
}

async function refuseInUse(
  store: Store,
  request: RunRequest,
  earlier: StoredSummary,
  hasEnded: Host["hasEnded"],
): Promise<void> {
  const { output, settings } = request;
  const whole = await store.stat(`${output}/${SUCCESS}`);
  // The command that was killed while it published a first result may repair that, with no leave to overwrite.
  const { job, inputs, params = {} } = request;
  const repeated = !whole && isDeepStrictEqual([job, inputs, params], [earlier.job, earlier.inputs, earlier.params]);
  if (!settings?.overwrite && !(repeated && !earlier.claim)) throw occupied(output);
  if (whole && !earlier.claim) return;

  // Its run may be publishing right now, and the parts of two runs would mix.
  const { run, driver, time } = earlier.claim ?? {
    ...earlier,
    time: Date.parse(earlier.startedAt) + 1000 * earlier.seconds,
  };
  // A local run of format 1 named no driver, but only a run on Lambda has a cost.
  const local = earlier.claim ? driver !== undefined : earlier.cost === undefined;
  const ended = driver === undefined ? undefined : hasEnded?.(driver);
  if (local && (ended ?? Date.now() - time > PUBLISHING_MS)) return;
  const remedy = local
    ? `Wait for it. If it was killed on another machine, run this again once ${PUBLISHING_MS / 60_000} minutes have passed.`
    : "Wait for it, resume it, or remove the folder.";
  throw new UsageError(`The run ${run} has not finished writing the output ${output}. ${remedy}`);
}

/** A local file is known by its real path, since an input or the output may be named through a link. */
function refuseInputsAmong(inputs: readonly Entry[], output: string, names: ReadonlySet<string>): void {
  const real = (path: string): string => (isLocalFile(path) ? realpathSync.native(path) : path);
  const folder = `${real(output)}/`;
  const input = inputs.find(({ path }) => {
    const found = ifPresent(path, () => real(path)) ?? path;
    return found.startsWith(folder) && names.has(found.slice(folder.length));
  });
  if (input) {
    throw new UsageError(`Overwriting ${output} would destroy the input ${input.path}. Choose another output.`);
  }
}

export function overtaken(output: string): UsageError {
  return new UsageError(
    `The output ${output} holds another run's result, which appeared while this one was working. Start a new run.`,
  );
}

function occupied(output: string): UsageError {
  return new UsageError(
    `The output ${output} holds another run's result. Choose another, or replace it with --overwrite (the setting overwrite).`,
  );
}

async function strayFile(store: Store, output: string, name: string): Promise<UsageError> {
  for (let end = name.lastIndexOf("/"); end > 0; end = name.lastIndexOf("/", end - 1)) {
    const folder = name.slice(0, end);
    if (await store.stat(`${output}/${folder}/${SUMMARY}`)) {
      return new UsageError(
        `The output ${output} holds another run's result in ${folder}/. Move that, or choose another folder.`,
      );
    }
  }
  return new UsageError(
    `The output ${output} holds ${name}, which no run wrote and none will overwrite. Choose a new or empty folder.`,
  );
}
