import pMap from "p-map";
import { RunError } from "../api/errors.ts";
import type { Store } from "../store/store.ts";
import type { Usage } from "./cost.ts";
import type { Host } from "./host.ts";
import { dataName } from "./names.ts";
import {
  FAILED,
  inspectOutput,
  overtaken,
  ownerOf,
  type Replaced,
  SUCCESS,
  SUMMARY,
  summaryRecord,
} from "./occupied.ts";
import type { Plan } from "./plan.ts";
import { FAN_OUT, RunRecords } from "./records.ts";
import { discardStaged } from "./staging-notes.ts";
import { type Summary, summarize } from "./summary.ts";
import type { Commit } from "./task-spec.ts";

/** All that publishing needs, fixed once so that every coordinator publishes the same. */
export interface Outcome {
  readonly summary: Summary;
  readonly staged: readonly { readonly name: string; readonly ticket: string }[];
  readonly replaced?: Replaced;
  readonly keepShuffle: boolean;
  /** See `RunRecords.work`. */
  readonly work?: string;
  /** The data names of the attempts whose files are published. */
  readonly winners?: readonly string[];
}

export async function decideOutcome(
  host: Host,
  records: RunRecords,
  plan: Plan,
  commits: ReadonlyMap<string, Commit>,
  coordinator: Usage,
): Promise<void> {
  const replaced = await inspectOutput(records, plan.request, [], host.hasEnded);
  if (replaced && replaced.run !== plan.replaces) throw overtaken(plan.request.output);
  await records.outcome.claim({
    summary: {
      ...(await summarize(records, plan, commits, host.memoryMb ? coordinator : undefined)),
      driver: host.driver,
    },
    staged: [...commits.values()].flatMap((commit) => commit.files ?? []).map(({ name, ticket }) => ({ name, ticket })),
    replaced,
    keepShuffle: plan.request.settings?.keepShuffle ?? false,
    work: records.work,
    winners: [...commits.values()].flatMap(({ task, attempt, files }) =>
      files?.length ? dataName(task, attempt) : [],
    ),
  });
}

/** Every step can be repeated, so a crash at any point is mended by calling it again. */
export async function publish(host: Host, records: RunRecords, outcome: Outcome): Promise<void> {
  if (await records.done.get()) return restoreSuccess(records, outcome);
  const { summary } = outcome;
  const owner = await claimOutput(host, records, outcome);
  if (owner === summary.run) await swapParts(records, outcome);
  else if (!(await records.published.get())) throw overtaken(summary.output);
  await cleanUp(new RunRecords(records.store, records.run, outcome.work), outcome);
  await records.done.put({});
}

/** A second coordinator of the run may have removed `_SUCCESS` late, and then crashed. */
async function restoreSuccess({ store }: RunRecords, { summary: { output, run } }: Outcome): Promise<void> {
  if (await store.stat(`${output}/${SUCCESS}`)) return;
  if (ownerOf(await summaryRecord(store, output).get()) === run) await markSuccess(store, output);
}

/** Of several runs with one output, one wins a conditional write of `_run.json`. Only that one touches anything else. */
async function claimOutput(host: Host, records: RunRecords, outcome: Outcome): Promise<string | undefined> {
  const { store } = records;
  const { summary, replaced, staged } = outcome;
  const { output, run } = summary;
  const record = summaryRecord(store, output);
  // Taken before the content, so that a summary which changes in between is not replaced.
  const entry = replaced && (await store.stat(record.path));
  const present = await record.get();
  if (present && (!entry || ownerOf(present) !== replaced.run)) return ownerOf(present);

  const files = staged.map(({ name, ticket }) => ({ path: `${output}/${name}`, ticket }));
  const [lost] = await store.unstaged(output, files);
  if (lost) {
    // Another coordinator of this run may have published it a moment ago.
    if (ownerOf(await record.get()) === run || (await records.published.get())) return ownerOf(await record.get());
    throw new RunError(
      `${lost.path} was written, but was removed before it could be published. The output is as it was. Start a new run.`,
      { file: lost.path },
    );
  }
  if (!present || !entry) return ownerOf(await record.claim(summary));
  const names = [...new Set([...replaced.files, ...staged.map((file) => file.name)])];
  const claim = { run, driver: host.driver, time: Date.now(), files: names };
  await store.putIfUnchanged(record.path, record.encode({ ...present, claim }), entry.version);
  return ownerOf(await record.get());
}

/** While any file may be missing or left over, `_run.json` names it and there is no `_SUCCESS`. */
async function swapParts(records: RunRecords, { summary, staged, replaced }: Outcome): Promise<void> {
  const { store } = records;
  const { output, run } = summary;
  const below = (name: string): string => `${output}/${name}`;
  const record = summaryRecord(store, output);
  const [entry, success] = await Promise.all([store.stat(record.path), store.stat(below(SUCCESS))]);
  const present = await record.get();
  if (ownerOf(present) !== run || (success && !present?.claim)) return;
  if (success) await store.remove([below(SUCCESS)]);
  if (replaced) await store.sync([record.path], output);

  await pMap(staged, ({ name, ticket }) => store.publish(below(name), ticket), { concurrency: FAN_OUT });
  const names = new Set(staged.map((file) => file.name));
  await store.remove(replaced?.files.filter((name) => !names.has(name)).map(below) ?? [], output);
  if (present?.claim) await store.putIfUnchanged(record.path, record.encode(summary), entry!.version);
  // The order of these three shuts out a late `_FAILED.json`: see `failRun`.
  await records.published.put({});
  await store.abandon(below(FAILED));
  await store.remove([below(FAILED)]);
  await store.sync([...names, SUMMARY].map(below), output);
  await markSuccess(store, output);
}

async function markSuccess(store: Store, output: string): Promise<void> {
  await store.putIfAbsent(`${output}/${SUCCESS}`, Buffer.alloc(0));
  await store.sync([`${output}/${SUCCESS}`], output);
}

async function cleanUp(records: RunRecords, { summary, winners, keepShuffle }: Outcome): Promise<void> {
  const { store, run } = records;
  await discardStaged(records, summary.stages.length, new Set(winners));
  if (records.work !== run) await discardOutdated(new RunRecords(store, run), summary.output);
  if (keepShuffle) return;
  await store.abandon(run);
  for (const folder of new Set([run, records.work])) {
    for (let stage = 0; stage < summary.stages.length; stage++) {
      await store.remove(await new RunRecords(store, run, folder).paths(`stage-${stage}`), run);
    }
  }
}

/** Version 1 left no notes, but its commits name what its tasks had staged. */
async function discardOutdated(records: RunRecords, output: string): Promise<void> {
  const files = [...(await records.commits()).values()].flatMap((commit) => commit.files ?? []);
  await pMap(files, ({ name, ticket }) => records.store.discard(`${output}/${name}`, ticket), { concurrency: FAN_OUT });
}
