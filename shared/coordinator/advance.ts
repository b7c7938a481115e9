import pMap from "p-map";
import { RunError } from "../base/errors.ts";
import type { Host } from "../host/host.ts";
import type { Commit } from "../ledger/commit.ts";
import type { Plan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { Seal } from "../ledger/seal.ts";
import { FAN_OUT } from "../store/store.ts";
import { sealStage } from "./seal-stage.ts";
import type { StageState } from "./stage-state.ts";
import { mapRelays, readStage } from "./stage-state.ts";
import { afterWave } from "./wave-failures.ts";
import type { Work } from "./work-left.ts";
import { workLeft } from "./work-left.ts";
import { writeStagePlan } from "./write-plan.ts";

/** The stage that has work left, after those that are sealed. */
export interface Unfinished {
  readonly state: StageState;
  readonly work: Work;
}

/** Plans and seals stages until one has work left. With none left, it gives the seals of all. */
export async function advance(
  host: Host,
  ledger: RunLedger,
  plan: Plan,
  previousWave?: string,
): Promise<Unfinished | Seal[]> {
  const stages = Array.from({ length: plan.stageCount }, (_, index) => index);
  const stored = await pMap(stages, (index) => ledger.seal(index).get(), { concurrency: FAN_OUT });
  const seals: Seal[] = [];
  for (const [index, seal] of stored.entries()) {
    if (seal) {
      seals.push(seal);
      continue;
    }
    const before = seals.at(-1);
    const planned =
      before && ((await ledger.stagePlan(index).get()) ?? (await writeStagePlan(host, ledger, plan, index, before)));
    let state = await readStage(ledger, index, planned ?? plan.firstStage);
    let left = await workLeft(state, host.divideAbove);
    if ("tasks" in left && previousWave) {
      const now = await afterWave(state, previousWave, left);
      if (now !== state) [state, left] = [now, await workLeft(now, host.divideAbove)];
    }
    refuseBadRecords(plan, seals, "tasks" in left ? mapRelays(state).flatMap((relay) => relay.commits) : left.commits);
    if ("tasks" in left) return { state, work: left };
    seals.push(await sealStage(state, left.commits, plan.startedAt));
  }
  return seals;
}

/** Each task knows only its own bad records. The limit is for the whole run. */
function refuseBadRecords({ maxBadRecords }: Plan, seals: readonly Seal[], commits: readonly Commit[]): void {
  const all = [...seals.map((seal) => ({ ...seal, counters: seal.summary.counters })), ...commits];
  const count = all.reduce((total, { counters }) => total + counters.badRecords, 0);
  if (count <= maxBadRecords) return;
  const first = all.find((each) => each.firstBadRecord)?.firstBadRecord;
  throw new RunError(
    `The run has ${count} bad records, and maxBadRecords allows ${maxBadRecords}. The first: ${first}`,
  );
}
