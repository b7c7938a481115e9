import { UsageError } from "../api/errors.ts";
import type { Entry, Store } from "../store/store.ts";
import { JsonRecord, type RunRecords } from "./records.ts";
import type { RunRequest } from "./request.ts";
import type { Summary } from "./summary.ts";

export const SUMMARY = "_run.json";
export const SUCCESS = "_SUCCESS";
export const FAILED = "_FAILED.json";

/** The result of an earlier run that is to be replaced. */
export interface Replaced {
  readonly run: string;
  /** Names below the output. */
  readonly files: readonly string[];
}

export function summaryRecord(store: Store, output: string): JsonRecord<Summary> {
  return new JsonRecord(store, `${output}/${SUMMARY}`);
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
  { output, settings }: RunRequest,
  inputs: readonly Entry[] = [],
): Promise<Replaced | undefined> {
  if (!/^\w+:\/\/[^/]*$/.test(output) && (await store.stat(output))) {
    throw new UsageError(`The output ${output} is a file. Name a folder for the parts.`);
  }
  let earlier: Summary | undefined;
  let written = new Set<string>();
  for await (const name of occupants(store, output)) {
    if (!earlier) {
      earlier = await summaryRecord(store, output).get();
      if (earlier?.run === id) return undefined;
      if (!earlier) throw notWrittenByARun(output, name);
      if (!settings?.overwrite) throw occupied(output);
      // Its run may be publishing right now, and the parts of two runs would mix.
      if (!(await store.stat(`${output}/${SUCCESS}`))) throw unfinished(output, earlier.run);
      written = new Set(earlier.files.map((file) => file.name));
    }
    // Other files may stay beside the parts, but one that is named like a part would be taken for one, or replaced.
    if (!written.has(name) && /(^|\/)part-[mr]-\d|^_rejected\//.test(name)) throw notWrittenByARun(output, name);
  }
  const input = inputs.find(({ path }) => path.startsWith(`${output}/`) && written.has(path.slice(output.length + 1)));
  if (input) {
    throw new UsageError(`Overwriting ${output} would destroy the input ${input.path}. Choose another output.`);
  }
  return earlier && { run: earlier.run, files: [...written] };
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

function unfinished(output: string, run: string): UsageError {
  return new UsageError(
    `The output ${output} has no ${SUCCESS}: the run ${run} or one that replaces it has not finished. Wait for it, resume it, or remove the folder.`,
  );
}

function notWrittenByARun(output: string, name: string): UsageError {
  return new UsageError(
    `The output ${output} holds ${name}, which no run wrote and none will overwrite. Choose a new or empty folder.`,
  );
}
