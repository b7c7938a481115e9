import pMap from "p-map";
import type { Written } from "../../formats/writer.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import { RunLedger } from "../../ledger/run-ledger.ts";
import { discardStaged } from "../../ledger/staging-notes.ts";
import { FAN_OUT } from "../../store/store.ts";
import type { Checkpoints } from "./checkpoints.ts";

/** What S3 removes in one request. */
export const KEYS_PER_REMOVAL = 1000;

/** Removes a published run's data, and tells whether it got to the end. What is gone needs no checkpoint. */
export async function cleanUp(ledger: RunLedger, outcome: Outcome, checkpoints: Checkpoints): Promise<boolean> {
  const { store, run } = ledger;
  const { summary, winners, keepShuffle, lastSteps = [] } = outcome;
  await discardStaged(ledger, summary.stages.length, new Set(winners));
  if (ledger.work !== run) await discardOutdated(new RunLedger(store, run), summary.output);
  if (keepShuffle) return true;
  await store.abandon(run);
  const step = 3 * KEYS_PER_REMOVAL;
  let hasBegun = false;
  for (const folder of new Set([run, ledger.work])) {
    for (const stage of new Set([...summary.stages.keys(), ...lastSteps])) {
      const paths = await new RunLedger(store, run, folder).paths(`stage-${stage}`);
      for (let at = 0; at < paths.length; at += step) {
        if (hasBegun && checkpoints.isLate) return false;
        await store.remove(paths.slice(at, at + step), run);
        hasBegun = true;
      }
    }
  }
  return true;
}

/** Version 1 left no notes, but its commits name what its tasks had staged. */
async function discardOutdated(ledger: RunLedger, output: string): Promise<void> {
  const files = [...(await ledger.commits()).values()].flatMap((commit) => (commit as Written).files ?? []);
  await pMap(files, ({ name, ticket }) => ledger.store.discard(`${output}/${name}`, ticket), { concurrency: FAN_OUT });
}
