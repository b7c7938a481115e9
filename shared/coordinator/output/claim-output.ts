import { RunError } from "../../base/errors.ts";
import type { Host } from "../../host/host.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import { ownerOf, summaryRecord } from "../../ledger/output-files.ts";
import type { RunLedger } from "../../ledger/run-ledger.ts";

/**
 * Of several runs with one output, one wins a conditional write of `_run.json`. Only that one touches anything else.
 * Gives the run that has the output afterwards.
 */
export async function claimOutput(host: Host, ledger: RunLedger, outcome: Outcome): Promise<string | undefined> {
  const { store } = ledger;
  const { summary, replaced, staged } = outcome;
  const { output, run } = summary;
  const record = summaryRecord(store, output);
  // Taken before the content, so that a summary which changes in between is not replaced.
  const entry = replaced && (await store.stat(record.path));
  const present = await record.get();
  if (present && (!entry || ownerOf(present) !== replaced.run)) return ownerOf(present);

  if (!(await isStillStaged(ledger, outcome))) return ownerOf(await record.get());
  if (!present || !entry) return ownerOf(await record.claim(summary));
  const names = [...new Set([...replaced.files, ...staged.map((file) => file.name)])];
  const claim = { run, driver: host.driver, time: Date.now(), files: names };
  await store.putIfUnchanged(record.path, record.encode({ ...present, claim }), entry.version);
  return ownerOf(await record.get());
}

/** False if another coordinator of this run has begun to publish its files a moment ago. Throws if one is lost. */
export async function isStillStaged({ store, published }: RunLedger, { summary, staged }: Outcome): Promise<boolean> {
  const { output, run } = summary;
  const files = staged.map(({ name, ticket }) => ({ path: `${output}/${name}`, ticket }));
  const [lost] = await store.unstaged(output, files);
  if (!lost) return true;
  if (ownerOf(await summaryRecord(store, output).get()) === run || (await published.get())) return false;
  throw new RunError(
    `${lost.path} was written, but was removed before it could be published. The output is as it was. Start a new run.`,
    { file: lost.path },
  );
}
