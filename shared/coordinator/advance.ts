import pMap from "p-map";
import { RunError } from "../base/errors.ts";
import type { Host } from "../host/host.ts";
import type { Commit } from "../ledger/commit.ts";
import type { Link } from "../ledger/links.ts";
import type { Plan } from "../ledger/plan.ts";
import type { Round } from "../ledger/round.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import { countersOf, type Seal } from "../ledger/seal.ts";
import { FAN_OUT } from "../store/store.ts";
import { Loops } from "./loops.ts";
import { mapRelays } from "./map-relays.ts";
import { sealStage } from "./seal-stage.ts";
import type { StageState } from "./stage-state.ts";
import { readStage } from "./stage-state.ts";
import { afterWave } from "./wave-failures.ts";
import type { Finished, Work } from "./work-left.ts";
import { workLeft } from "./work-left.ts";
import { type Sources, writeStagePlan } from "./write-plan.ts";

/** A stage that has work left. */
export interface Unfinished {
  readonly state: StageState;
  readonly work: Work;
}

/** A run with no work left. */
export interface Ended {
  readonly seals: readonly Seal[];
  /** The last round of each loop, by the number of its step. */
  readonly loops: ReadonlyMap<number, Round>;
}

/** The stages that have work left and all their input, with the round of the first that is in a loop. */
export type Standing = { readonly unfinished: readonly Unfinished[]; readonly round?: number } | Ended;

/** Plans every stage whose input exists, seals every stage that has ended, and ends every round whose step has. */
export async function advance(host: Host, ledger: RunLedger, plan: Plan, previousWave?: string): Promise<Standing> {
  for (;;) {
    const loops = await Loops.read(ledger, plan);
    try {
      const standing = await advanceInRound(host, ledger, plan, loops, previousWave);
      if (standing) return standing;
    } catch (error) {
      if (!(await loops.haveMovedOn())) throw error;
    }
  }
}

/** Gives nothing if it has ended a round. */
async function advanceInRound(
  host: Host,
  ledger: RunLedger,
  plan: Plan,
  loops: Loops,
  previousWave: string | undefined,
): Promise<Standing | undefined> {
  const storedSeal = async (index: number): Promise<Seal | undefined> =>
    loops.before(index)?.isLast ? loops.before(index)?.seals[index] : ledger.seal(loops.numberOf(index)).get();
  const seals = await pMap(plan.outlines.keys(), storedSeal, { concurrency: FAN_OUT });
  const sealed = (): Seal[] => seals.filter((seal) => seal !== undefined);
  const unfinished: Unfinished[] = [];
  const mapped: Commit[] = [];
  let round: number | undefined;
  for (const [index, { loop }] of plan.outlines.entries()) {
    const sources = !seals[index] && sourcesOf(plan, index, seals, loops);
    if (sources) {
      const number = loops.numberOf(index);
      const planned =
        index === 0
          ? plan.firstStage
          : ((await ledger.stagePlan(number).get()) ?? (await writeStagePlan(host, ledger, plan, number, sources)));
      const { state, left } = await examine(host, await readStage(ledger, number, planned), previousWave);
      if ("tasks" in left) for (const relay of mapRelays(state)) if (!relay.inDoubt) mapped.push(...relay.commits);
      refuseBadRecords(plan, [...loops.spent(), ...sealed()], "tasks" in left ? mapped : [...mapped, ...left.commits]);
      if ("tasks" in left) {
        unfinished.push({ state, work: left });
        round ??= loop && loops.roundOf(index);
      } else {
        seals[index] = await sealStage(state, left.commits, plan.startedAt);
      }
    }
    if (seals[index] && loop?.step === index && !loops.before(index)?.isLast) {
      // The seals were not read at one instant, and another coordinator may have written some in between.
      await loops.endRound(host, index, await pMap(seals.keys(), (at) => seals[at] ?? storedSeal(at)));
      return undefined;
    }
  }
  return unfinished.length > 0 ? { unfinished, round } : { seals: sealed(), loops: loops.latest };
}

/** Nothing, until all that a stage reads is sealed. */
function sourcesOf(plan: Plan, index: number, seals: readonly (Seal | undefined)[], loops: Loops): Sources | undefined {
  const { inputs, sides, keys, loop } = plan.outlines[index]!;
  const sealOf = ({ stage, previous }: Link): Seal | undefined =>
    (previous && loop && loops.before(index)?.seals[loop.step]) ?? seals[stage];
  const [ofInputs, ofSides] = [inputs.map(sealOf), sides.map(sealOf)];
  const isSealed = (seal: Seal | undefined): seal is Seal => seal !== undefined;
  if (!ofInputs.every(isSealed) || !ofSides.every(isSealed) || (keys !== undefined && !seals[keys])) return undefined;
  return { inputs: ofInputs, sides: ofSides, keys: keys === undefined ? undefined : loops.numberOf(keys) };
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
  const all = [...seals.map((seal) => ({ ...seal, counters: countersOf(seal) })), ...commits];
  const count = all.reduce((total, { counters }) => total + counters.badRecords, 0);
  if (count <= maxBadRecords) return;
  const first = all.find((each) => each.firstBadRecord)?.firstBadRecord;
  throw new RunError(
    `The run has ${count} bad records, and maxBadRecords allows ${maxBadRecords}. The first: ${first}`,
  );
}
