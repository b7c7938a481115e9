import pMap from "p-map";
import type { Usage } from "./cost.ts";
import type { Host } from "./host.ts";
import { FAILED, inspectOutput, overtaken, type Replaced, SUCCESS, summaryRecord } from "./occupied.ts";
import type { Plan } from "./plan.ts";
import { FAN_OUT, type RunRecords } from "./records.ts";
import { type Summary, summarize } from "./summary.ts";
import type { Commit } from "./task-spec.ts";

/** All that publishing needs, fixed once so that every coordinator publishes the same. */
export interface Outcome {
  readonly summary: Summary;
  readonly staged: readonly { readonly name: string; readonly ticket: string }[];
  readonly replaced?: Replaced;
  readonly keepShuffle: boolean;
}

export async function decideOutcome(
  host: Host,
  records: RunRecords,
  plan: Plan,
  commits: ReadonlyMap<string, Commit>,
  coordinator: Usage,
): Promise<void> {
  const replaced = await inspectOutput(records, plan.request);
  // A run that has finished here in the meantime has also dropped what this one had staged.
  if (replaced && replaced.run !== plan.replaces) throw overtaken(plan.request.output);
  await records.outcome.claim({
    summary: await summarize(records, plan, commits, host.memoryMb ? coordinator : undefined),
    staged: [...commits.values()].flatMap((commit) => commit.files ?? []).map(({ name, ticket }) => ({ name, ticket })),
    replaced,
    keepShuffle: plan.request.settings?.keepShuffle ?? false,
  });
}

/** Every step can be repeated, so a crash at any point is mended by calling it again. */
export async function publish(records: RunRecords, outcome: Outcome): Promise<void> {
  const { store } = records;
  const { summary, staged, replaced } = outcome;
  const { output } = summary;
  const success = `${output}/${SUCCESS}`;
  const owner = await claimOutput(records, outcome);
  if (owner !== summary.run) {
    if (await records.done.get()) return;
    throw overtaken(output);
  }
  if (!(await store.stat(success))) {
    await pMap(staged, ({ name, ticket }) => store.publish(`${output}/${name}`, ticket), { concurrency: FAN_OUT });
    const names = new Set(staged.map((file) => file.name));
    const outdated = replaced?.files.filter((name) => !names.has(name)) ?? [];
    // The order of these three shuts out a late `_FAILED.json`: see `failRun`.
    await records.published.put({});
    await store.abandon(output);
    const unwanted = [...outdated, FAILED].map((name) => `${output}/${name}`);
    await store.remove(unwanted, output);
    await store.putIfAbsent(success, Buffer.alloc(0));
  }
  if (!outcome.keepShuffle) await removeData(records, summary.stages.length);
  await records.done.put({});
}

/** The summary is written before the parts: of two runs with one output, only the one that it names goes on. */
async function claimOutput(records: RunRecords, { summary, replaced }: Outcome): Promise<string | undefined> {
  const { store } = records;
  const record = summaryRecord(store, summary.output);
  // Taken before the content, so that a summary which changes in between is not replaced.
  const entry = replaced && (await store.stat(record.path));
  const present = await record.get();
  if (present?.run === summary.run || (await records.done.get())) return present?.run;
  if (!present) return (await record.claim(summary)).run;
  if (!entry || present.run !== replaced.run) return present.run;
  await store.remove([`${summary.output}/${SUCCESS}`]);
  await store.putIfUnchanged(record.path, record.encode(summary), entry.version);
  return (await record.get())?.run;
}

async function removeData(records: RunRecords, stages: number): Promise<void> {
  await records.store.abandon(records.run);
  for (let stage = 0; stage < stages; stage++)
    await records.store.remove(await records.paths(`stage-${stage}`), records.run);
}
