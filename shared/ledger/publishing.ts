import { JsonRecord } from "./json-record.ts";
import type { RunLedger } from "./run-ledger.ts";
import type { Summary } from "./summary.ts";

/** How far publishing has come: how many staged files are in place, and how many batches of earlier ones are gone. */
export interface Checkpoint {
  readonly published?: number;
  readonly removed?: number;
}

export function checkpointRecord({ store, run }: RunLedger): JsonRecord<Checkpoint> {
  return new JsonRecord(store, `${run}/publishing.json`);
}

/** The outcome's summary, with what only publishing could tell. */
export async function publishedSummary(ledger: RunLedger, decided: Summary): Promise<Summary> {
  const { replaced }: Pick<Summary, "replaced"> = (await ledger.published.get()) ?? {};
  return replaced ? { ...decided, replaced } : decided;
}
