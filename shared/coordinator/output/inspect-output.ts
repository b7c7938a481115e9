import { realpathSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../../base/errors.ts";
import type { Host } from "../../host/host.ts";
import type { Replaced } from "../../ledger/outcome.ts";
import type { StoredSummary } from "../../ledger/output-files.ts";
import { FAILED, ownerOf, SUCCESS, SUMMARY, summaryRecord } from "../../ledger/output-files.ts";
import type { RunRequest } from "../../ledger/request.ts";
import type { RunLedger } from "../../ledger/run-ledger.ts";
import type { InputFile } from "../../ledger/split.ts";
import { ifPresent } from "../../store/file/errors.ts";
import { isLocalFile, type Store } from "../../store/store.ts";

/** Publishing takes seconds. A local run that began it this long ago, on another machine, is taken to have ended. */
const PUBLISHING_MS = 15 * 60_000;

/** The names of the files below an output, a `_FAILED.json` aside. */
export async function* filesInOutput(store: Store, output: string): AsyncGenerator<string> {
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
  { store, id }: RunLedger,
  request: RunRequest,
  inputs: readonly InputFile[] = [],
  hasEnded?: Host["hasEnded"],
): Promise<Replaced | undefined> {
  const { output } = request;
  if (!/^\w+:\/\/[^/]*$/.test(output) && (await store.stat(output))) {
    throw new UsageError(`The output ${output} is a file. Name a folder for the parts.`);
  }
  let earlier: StoredSummary | undefined;
  let written = new Set<string>();
  for await (const name of filesInOutput(store, output)) {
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
  if (!settings?.overwrite && !(repeated && !earlier.claim)) throw holdsResult(output);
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
function refuseInputsAmong(inputs: readonly InputFile[], output: string, names: ReadonlySet<string>): void {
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

export function lostToAnotherRun(output: string): UsageError {
  return new UsageError(
    `The output ${output} holds another run's result, which appeared while this one was working. Start a new run.`,
  );
}

function holdsResult(output: string): UsageError {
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
