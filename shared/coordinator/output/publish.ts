import pMap from "p-map";
import { RunError } from "../../base/errors.ts";
import type { Written } from "../../formats/writer.ts";
import type { Host } from "../../host/host.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import { FAILED, ownerOf, SUCCESS, SUMMARY, summaryRecord } from "../../ledger/output-files.ts";
import { RunLedger } from "../../ledger/run-ledger.ts";
import { discardStaged } from "../../ledger/staging-notes.ts";
import type { Store } from "../../store/store.ts";
import { FAN_OUT } from "../../store/store.ts";
import { lostToAnotherRun } from "./inspect-output.ts";

/** Every step can be repeated, so a crash at any point is mended by calling it again. */
export async function publish(host: Host, ledger: RunLedger, outcome: Outcome): Promise<void> {
  if (await ledger.done.get()) return restoreSuccess(ledger, outcome);
  const { summary } = outcome;
  const owner = await claimOutput(host, ledger, outcome);
  if (owner === summary.run) await swapParts(ledger, outcome);
  else if (!(await ledger.published.get())) throw lostToAnotherRun(summary.output);
  await cleanUp(new RunLedger(ledger.store, ledger.run, outcome.work), outcome);
  await ledger.done.put({});
}

/** A second coordinator of the run may have removed `_SUCCESS` late, and then crashed. */
async function restoreSuccess({ store }: RunLedger, { summary: { output, run } }: Outcome): Promise<void> {
  if (await store.stat(`${output}/${SUCCESS}`)) return;
  if (ownerOf(await summaryRecord(store, output).get()) === run) await markSuccess(store, output);
}

/** Of several runs with one output, one wins a conditional write of `_run.json`. Only that one touches anything else. */
async function claimOutput(host: Host, ledger: RunLedger, outcome: Outcome): Promise<string | undefined> {
  const { store } = ledger;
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
    if (ownerOf(await record.get()) === run || (await ledger.published.get())) return ownerOf(await record.get());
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
async function swapParts(ledger: RunLedger, { summary, staged, replaced }: Outcome): Promise<void> {
  const { store } = ledger;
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
  await ledger.published.put({});
  await store.abandon(below(FAILED));
  await store.remove([below(FAILED)]);
  await store.sync([...names, SUMMARY].map(below), output);
  await markSuccess(store, output);
}

async function markSuccess(store: Store, output: string): Promise<void> {
  await store.putIfAbsent(`${output}/${SUCCESS}`, Buffer.alloc(0));
  await store.sync([`${output}/${SUCCESS}`], output);
}

async function cleanUp(ledger: RunLedger, { summary, winners, keepShuffle }: Outcome): Promise<void> {
  const { store, run } = ledger;
  await discardStaged(ledger, summary.stages.length, new Set(winners));
  if (ledger.work !== run) await discardOutdated(new RunLedger(store, run), summary.output);
  if (keepShuffle) return;
  await store.abandon(run);
  for (const folder of new Set([run, ledger.work])) {
    for (let stage = 0; stage < summary.stages.length; stage++) {
      await store.remove(await new RunLedger(store, run, folder).paths(`stage-${stage}`), run);
    }
  }
}

/** Version 1 left no notes, but its commits name what its tasks had staged. */
async function discardOutdated(ledger: RunLedger, output: string): Promise<void> {
  const files = [...(await ledger.commits()).values()].flatMap((commit) => (commit as Written).files ?? []);
  await pMap(files, ({ name, ticket }) => ledger.store.discard(`${output}/${name}`, ticket), { concurrency: FAN_OUT });
}
