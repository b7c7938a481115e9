import type { Step } from "../../../api/datasets/steps.ts";
import { RunError } from "../../../base/errors.ts";
import type { Commit } from "../../../ledger/commit.ts";
import type { LineRange } from "../../../ledger/json-lines.ts";
import type { StepOutline, TimeSplit } from "../../../ledger/summary.ts";
import type { PlannedSplits } from "../../files/split-tasks.ts";
import { twoTypes } from "../../join/join-keys.ts";
import type { MatchBits, TypedKey } from "../../join/join-plan.ts";
import { stepText } from "../analysis/step-text.ts";
import type { RowsProfile } from "../schema/profile.ts";
import type { Facts } from "./stages.ts";

// What a dataset's tasks and its planner tell each other.

export interface StepsOptions {
  /** For each join of the stage's `chain` that it does in memory. */
  readonly held: readonly HeldSide[];
  /** Of every step that it finishes. */
  readonly outlines: readonly StepOutline[];
}

export interface SideFacts {
  readonly rows: number;
  /** It does not depend on the splits, since it decides the join's method and so the order of its rows. */
  readonly bytes: number;
  /** The fields that its rows have, if the join may have to give null for them. */
  readonly names: readonly string[];
  /** One of its keys, which all have that type. */
  readonly key?: TypedKey;
}

export interface HeldSide extends SideFacts {
  /** A list of the `PartitionSegments` of its shuffle. */
  readonly partitions: LineRange;
}

/** What the tasks of a join have counted. Each pair is by side. */
export interface JoinCounts {
  readonly rows: readonly number[];
  readonly matched: readonly number[];
  /** Of a join in memory: the side that is held, and which of its rows this task has matched. */
  readonly held?: { readonly side: number; readonly matches: MatchBits };
  readonly keyOwners?: readonly KeyOwners[];
}

/** A key of a join's other side, which a row that has a field of that name does not get. */
export interface KeyOwners {
  readonly name: string;
  /** Whether some joined row has had its own, and whether some has had the other side's. */
  own: boolean;
  other: boolean;
}

export interface StepsNote {
  /** By the id of each step. */
  readonly rows: Readonly<Record<number, number>>;
  readonly joins: Readonly<Record<number, JoinCounts>>;
  /** The fields that were taken by name, by the step and its input, with whether any row has had each. */
  readonly fields: Readonly<
    Record<string, { readonly step: string; readonly names: readonly string[]; readonly seen: readonly number[] }>
  >;
  /** By the name of the sink. */
  readonly sides: Readonly<Record<string, SideFacts>>;
  readonly profiles: Readonly<Record<string, RowsProfile>>;
  readonly time: TimeSplit;
}

/** A task that scans, or that gives up on a guess, has none. */
export function notesOf(commits: readonly Commit[]): StepsNote[] {
  return commits.flatMap(({ nodes }) => nodes.map(({ note }) => note as StepsNote));
}

export function describeStep({ pipeline, places }: Facts, step: Step): string {
  return stepText(step, places[pipeline.idOf(step)]);
}

/** Each task has seen keys of one type, and the run fails unless that is the same type. */
export function oneKeyType(facts: Facts, join: Step, all: readonly (TypedKey | undefined)[]): TypedKey | undefined {
  const [key, ...others] = all.filter((each) => each !== undefined);
  const other = others.find(({ type }) => type !== key?.type);
  if (key && other) throw new RunError(`${describeStep(facts, join)}: ${twoTypes(key, other)}`);
  return key;
}

/** What every task of a join in the shuffle is told. */
export interface Merging {
  readonly sides: readonly [SideFacts, SideFacts];
  /** The side whose rows of one key are held while the other's pass. */
  readonly small: 0 | 1;
}

export type PlannedMerge = PlannedSplits & Merging;
