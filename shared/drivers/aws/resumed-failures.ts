import type { Failure } from "../../ledger/failure.ts";

/** The engine gives this advice when a run is pinned to something that is gone: its code, an input or its output. */
export function needsNewRun({ message }: Failure): boolean {
  return /\bstart a new run\b|does not exist any more/i.test(message);
}

/** A sentence for each failure that came before the run was resumed. */
export function describeEarlier(failures: readonly Failure[] = []): string[] {
  return failures.map(({ message }) => `Before it was resumed, the run had failed: ${message}`);
}
