import { taskId } from "../ledger/task-id.ts";
import { commitsOf, type Relay, relayFrom, type StageState } from "./stage-state.ts";

/** The maps of one split. Those that have read it from a wrong guess are left out. */
export interface MapRelay extends Relay<"map"> {
  /** The reader's state where the split starts, if scans or the maps of the split before it have shown it. */
  readonly startState: number | undefined;
  /** Whether its commits rest on a guess that cannot be checked yet. */
  readonly inDoubt: boolean;
  /** Whether the guess is to be checked by scans, and not by the split before it. */
  readonly wantsScans: boolean;
}

/**
 * One for each split, in input order. A guess is checked against the state in which the split before it ends, once that
 * one is beyond doubt. The first split of a file needs no guess, so when no relay has a next task or wants scans, none is
 * in doubt.
 */
export function mapRelays(state: StageState): MapRelay[] {
  const redos = new Map(state.losses.flatMap(({ splits }, at) => splits.map((split) => [split, at + 1] as const)));
  const scanned = scannedStates(state);
  const relays: MapRelay[] = [];
  let corrections = 0;
  for (let split = 0; split < state.plan.splitCount; split++) {
    const before = relays.at(-1);
    const isSettled = before !== undefined && !before.inDoubt && !before.next;
    const startState = scanned?.[split] ?? (isSettled ? before.commits.at(-1)?.endState : undefined);
    const id = { ...taskId(state.index, "map", split), redo: redos.get(split) };
    let relay = relayFrom<"map">(state, id);
    const guess = relay.commits[0]?.guess;
    const inDoubt = guess !== undefined && startState === undefined;
    if (guess === undefined) corrections = 0;
    else if (!inDoubt && (guess !== startState || relay.commits.at(-1)!.gaveUp)) {
      relay = relayFrom(state, { ...id, corrected: true });
      corrections++;
    }
    // Each correction in a file takes a wave, so one is the most. And a map that stops early tells of no end.
    relays.push({ ...relay, startState, inDoubt, wantsScans: corrections > 1 || (inDoubt && isSettled) });
  }
  return relays;
}

/** For each split, once all scans are done. Each piece of a file starts in the state in which the one before it ends. */
export function scannedStates(stage: StageState): number[] | undefined {
  const scans = new Map(commitsOf(stage, "scan").map(({ id, states }) => [id.index, states]));
  if (scans.size < stage.plan.scanCount) return undefined;
  const states = [0];
  for (let split = 0; split < stage.plan.splitCount; split++) states.push(scans.get(split)?.[states[split]!] ?? 0);
  return states;
}
