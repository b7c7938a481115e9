import { JsonRecord } from "./json-record.ts";
import type { RunLedger } from "./run-ledger.ts";
import type { Seal } from "./seal.ts";

/** A finished round of a loop. It has all that the run needs of the rounds before it, which are never read again. */
export interface Round {
  /** Counted from 1. */
  readonly number: number;
  /** What `until` said. */
  readonly converged: boolean;
  readonly isLast: boolean;
  /** Of the loop's stages, by their numbers in the graph. Each includes the totals of earlier rounds. */
  readonly seals: Readonly<Record<number, Seal>>;
}

/** A loop is known by the number of its step's stage. */
export function roundRecord({ store, work }: RunLedger, loop: number, round: number): JsonRecord<Round> {
  return new JsonRecord(store, `${work}/loops/${loop}/round-${round}.json`);
}

/** A round that has ended, and whose leftovers are removed. It may lag: later rounds are found by counting on. */
export function tidiedRecord({ store, work }: RunLedger, loop: number): JsonRecord<{ readonly round: number }> {
  return new JsonRecord(store, `${work}/loops/${loop}/tidied.json`);
}

/** In each round a stage has another number for its tasks, records and data. In the first it is that of the graph. */
export function stageInRound(index: number, round: number, stageCount: number): number {
  return index + (round - 1) * stageCount;
}

export function stageInGraph(stage: number, stageCount: number): number {
  return stage % stageCount;
}
