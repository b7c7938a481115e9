import { RunError } from "../../../base/errors.ts";
import type { Commit } from "../../../ledger/commit.ts";
import { addUp } from "../../../ledger/counters.ts";
import type { StageSummary, StepOutline, StepSummary } from "../../../ledger/summary.ts";
import type { StageState } from "../../../seams/stage-state.ts";
import type { Store } from "../../../store/store.ts";
import { countUnion } from "../../join/join-tally.ts";
import type { PlannedMerge } from "./notes.ts";
import { type JoinCounts, notesOf, type StepsNote, type StepsOptions } from "./notes.ts";

/** The rows of each step that a stage has finished, and where its time went. */
export async function summarizeSteps(
  { ledger, planned }: StageState,
  commits: readonly Commit[],
): Promise<Partial<StageSummary>> {
  const { outlines, held } = planned.operators![0]!.options as StepsOptions;
  const notes = notesOf(commits);
  refuseUnseen(notes);
  const { sides } = (planned.source ?? {}) as Partial<PlannedMerge>;
  const steps: StepSummary[] = [];
  let joins = 0;
  for (const [at, outline] of outlines.entries()) {
    const rows = notes.reduce((total, note) => total + (note.rows[outline.id] ?? 0), 0);
    if (!/^\w*join\(/i.test(outline.label)) {
      steps.push({ ...outline, rows });
      continue;
    }
    const isMerged = at === 0 && sides !== undefined;
    const counts = isMerged
      ? [
          { rows: sides.map((side) => side.rows), matched: [0, 0] },
          ...commits.flatMap(({ note }) => (note as { counts?: JoinCounts }).counts ?? []),
        ]
      : notes.map((note) => note.joins[outline.id]!);
    refuseMixedKeys(outline, counts);
    const unmatched = await unmatchedOf(ledger.store, counts, isMerged ? 0 : held[joins++]!.rows);
    // A join that only asks whether there is a match does not count the other side's.
    const isOneSided = /^(semi|anti)/.test(outline.label);
    steps.push({
      ...outline,
      rows,
      method: isMerged ? "shuffle" : "map",
      unmatched: isOneSided ? [unmatched[0]!, null] : unmatched,
    });
  }
  const time = addUp(
    { reading: 0, functions: 0, shuffling: 0 },
    notes.map(({ time }) => time),
  );
  return { steps, time };
}

async function unmatchedOf(store: Store, all: readonly JoinCounts[], heldRows: number): Promise<number[]> {
  const unmatched = [0, 1].map((side) =>
    all.reduce((total, { rows, matched }) => total + rows[side]! - matched[side]!, 0),
  );
  const bits = all.flatMap(({ held }) => held?.matches ?? []);
  unmatched[all[0]?.held?.side ?? 1]! += heldRows - (await countUnion(store, bits));
  return unmatched;
}

/** Rows that lack a field of their own would silently have the other side's key in it. */
function refuseMixedKeys({ label, at }: StepOutline, counts: readonly JoinCounts[]): void {
  const all = counts.flatMap(({ keyOwners = [] }) => keyOwners);
  const owned = new Set(all.flatMap(({ name, own }) => (own ? name : [])));
  const mixed = all.find(({ name, other }) => other && owned.has(name))?.name;
  if (mixed === undefined) return;
  throw new RunError(
    `${label}${at && ` at ${at}`}: some rows have a field "${mixed}" of their own, and the others would get the other side's. List it in the input's columns as optional(), or give one of the two another name with map().`,
  );
}

/** A row that lacks a field has null for it. But a field that no row has is a mistake. */
function refuseUnseen(notes: readonly StepsNote[]): void {
  for (const key of new Set(notes.flatMap(({ fields }) => Object.keys(fields)))) {
    const [first, ...others] = notes.flatMap(({ fields }) => fields[key] ?? []);
    const missing = first!.names.find((_, at) => ![first!, ...others].some(({ seen }) => seen[at]));
    if (missing === undefined) continue;
    throw new RunError(
      `${first!.step}: no row has the field "${missing}". Check its spelling. If it may be absent, list it in the input's columns as optional().`,
    );
  }
}
