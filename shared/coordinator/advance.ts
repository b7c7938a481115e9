import pMap from "p-map";
import { RunError } from "../base/errors.ts";
import type { Host } from "../host/host.ts";
import type { Commit } from "../ledger/commit.ts";
import type { Link, Links } from "../ledger/links.ts";
import type { Plan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { Seal } from "../ledger/seal.ts";
import { FAN_OUT } from "../store/store.ts";
import { sealStage } from "./seal-stage.ts";
import type { StageState } from "./stage-state.ts";
import { mapRelays, readStage } from "./stage-state.ts";
import { afterWave } from "./wave-failures.ts";
import type { Finished, Work } from "./work-left.ts";
import { workLeft } from "./work-left.ts";
import { type Sources, writeStagePlan } from "./write-plan.ts";

/** A stage that has work left. */
export interface Unfinished {
  readonly state: StageState;
  readonly work: Work;
}

/** The stages that have work left and all their input, or else the seals of all. */
export type Standing = { readonly unfinished: readonly Unfinished[] } | { readonly seals: readonly Seal[] };

/** Plans every stage whose input exists, and seals every stage that has ended. */
export async function advance(host: Host, ledger: RunLedger, plan: Plan, previousWave?: string): Promise<Standing> {
  const seals = await pMap(plan.outlines.keys(), (index) => ledger.seal(index).get(), { concurrency: FAN_OUT });
  const unfinished: Unfinished[] = [];
  const mapped: Commit[] = [];
  const sealed = (): Seal[] => seals.filter((seal) => seal !== undefined);
  for (const [index, outline] of plan.outlines.entries()) {
    const sources = !seals[index] && sourcesOf(outline, ({ stage }) => seals[stage]);
    if (!sources) continue;
    const planned =
      index === 0
        ? plan.firstStage
        : ((await ledger.stagePlan(index).get()) ?? (await writeStagePlan(host, ledger, plan, index, sources)));
    const { state, left } = await examine(host, await readStage(ledger, index, planned), previousWave);
    if ("tasks" in left) {
      unfinished.push({ state, work: left });
      for (const relay of mapRelays(state)) mapped.push(...relay.commits);
      refuseBadRecords(plan, sealed(), mapped);
    } else {
      refuseBadRecords(plan, sealed(), [...mapped, ...left.commits]);
      seals[index] = await sealStage(state, left.commits, plan.startedAt);
    }
  }
  return unfinished.length > 0 ? { unfinished } : { seals: sealed() };
}

/** Nothing, until all that a stage reads is sealed. */
function sourcesOf(links: Links, sealOf: (link: Link) => Seal | undefined): Sources | undefined {
  const [inputs, sides] = [links.inputs.map(sealOf), links.sides.map(sealOf)];
  const isSealed = (seal: Seal | undefined): seal is Seal => seal !== undefined;
  const { keys } = links;
  if (keys !== undefined && !sealOf({ name: "", stage: keys })) return undefined;
  return inputs.every(isSealed) && sides.every(isSealed) ? { inputs, sides, keys } : undefined;
}

async function examine(
  host: Host,
  before: StageState,
  previousWave: string | undefined,
): Promise<{ state: StageState; left: Work | Finished }> {
  const left = await workLeft(before, host.divideAbove);
  const state = "tasks" in left && previousWave ? await afterWave(before, previousWave, left) : before;
  return { state, left: state === before ? left : await workLeft(state, host.divideAbove) };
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
