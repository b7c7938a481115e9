import type { ScanResult } from "../ledger/commit.ts";
import type { SplitPiece } from "../ledger/split.ts";
import type { ScanSpec } from "../ledger/task-spec.ts";
import { inputReaders } from "../planner/stages.ts";
import type { Attempt } from "./attempt.ts";

/** Finds the state in which a piece ends, for each state in which it may begin. */
export async function runScan({ job, ledger }: Attempt, { split }: ScanSpec): Promise<ScanResult> {
  const piece = split[0] as SplitPiece;
  const reader = (await inputReaders(job)).get(piece.input);
  return { phase: "scan", states: (await reader?.scan?.(ledger.store, piece)) ?? [] };
}
