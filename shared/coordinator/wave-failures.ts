import pMap from "p-map";
import { RunError } from "../base/errors.ts";
import { taskName } from "../ledger/names.ts";
import { FAN_OUT } from "../store/store.ts";
import { MapOutputs } from "./map-outputs.ts";
import { mapRelays } from "./map-relays.ts";
import type { StageState } from "./stage-state.ts";
import type { Work } from "./work-left.ts";

/** Losses are rare, so this many in one stage mean that something goes on removing or damaging its data. */
const MOST_LOSSES = 10;

/**
 * Looks at why tasks of the last wave have failed, and throws the first cause. If shuffle data is lost, it records that
 * instead, and gives the stage as it then stands. A failure counts only if its task is still to be done.
 */
export async function afterWave(state: StageState, wave: string, work: Work): Promise<StageState> {
  const { ledger, index, losses } = state;
  const pending = new Set(work.tasks.map(taskName));
  const failed = (await ledger.failedTasks(wave)).filter((task) => pending.has(task));
  const failures = await pMap(failed, (task) => ledger.taskFailure(wave, task).need(), { concurrency: FAN_OUT });
  if (failures.length === 0) return state;

  const damaged = failures.flatMap((failure) => failure.lostObject ?? []);
  const fatal = failures.find((failure) => !failure.lostObject || losses.length === MOST_LOSSES);
  if (fatal) {
    const { message, lostObject: _, ...place } = fatal;
    throw new RunError(message, place);
  }
  const outputs = new MapOutputs(
    state,
    mapRelays(state).flatMap((relay) => relay.commits),
  );
  const loss = await ledger.loss(index, losses.length + 1).claim({ splits: await outputs.lostSplits(damaged) });
  return { ...state, losses: [...losses, loss] };
}
