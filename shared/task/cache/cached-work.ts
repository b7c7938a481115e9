import { entryPath } from "../../ledger/cache-paths.ts";
import type { CacheUse } from "../../ledger/cache-use.ts";
import type { TaskSpec } from "../../ledger/task-spec.ts";
import type { Entry } from "../../store/store.ts";
import type { Attempt, WorkDone } from "../attempt.ts";
import { isLastStage } from "../attempt.ts";
import { DamagedEntry, type Frame, readFrames } from "./entry-file.ts";
import { haveVersions, ingredientsOf, mapKey, scanKey, sideOf } from "./key.ts";
import { compareWithLastRun, unlessRefused } from "./last-run.ts";
import { Recording } from "./recording.ts";
import { isDueForRenewal, touch } from "./renew.ts";
import { replay } from "./replay.ts";
import { digestSideRecords } from "./side-records.ts";

type DoWork = (attempt: Attempt, spec: TaskSpec) => Promise<WorkDone>;

/** Takes a scan's or a map's result from the cache in that folder, or does the work and leaves its result there. */
export async function cachedWork(cache: string, attempt: Attempt, given: TaskSpec, doWork: DoWork): Promise<WorkDone> {
  // The usual grouping follows the number of maps, and would change with other files. All maps of a stage must agree.
  const spec = given.phase === "map" ? { ...given, groupSize: Math.max(1, given.stage.reducers) } : given;
  if ((spec.phase !== "map" && spec.phase !== "scan") || !haveVersions(spec.split)) return doWork(attempt, spec);
  // What such a map makes of its split depends on all of the join's other side.
  if (spec.phase === "map" && spec.stage.joins) return doWork(attempt, spec);
  const { id, ledger, plan, job } = attempt;
  const side = sideOf(job, plan.side);
  const isRanged = spec.phase === "map" && spec.stage.ranged;
  const boundaries = isRanged ? (await ledger.boundaries(id.stage).need()).keys : [];
  const isLast = isLastStage(attempt);
  const sideRecords = await digestSideRecords(ledger.store, spec.stage.sideFiles);
  const ingredients = ingredientsOf({
    run: plan,
    index: id.stage,
    plan: spec.stage,
    isLast,
    side,
    sideRecords,
    boundaries,
  });
  const key = spec.phase === "map" ? mapKey(ingredients, spec.split, spec.from) : scanKey(ingredients, spec.split);
  const isFirstMap = spec.phase === "map" && id.index === 0 && id.handOvers === 0;
  const changed = isFirstMap ? await compareWithLastRun(cache, attempt, ingredients) : undefined;

  const path = entryPath(cache, key);
  const entry = await ledger.store.stat(path).catch(unlessRefused);
  const reused = entry && (await reuse(attempt, entry, key));
  if (reused) return { ...reused, cache: { entry: "reused", changed } };

  const recording = attempt.undoWith(new Recording(attempt, path, key));
  const work = await doWork(recording.attempt, spec);
  const use: CacheUse = { entry: entry ? "damaged" : "missing", changed, notKept: await recording.keep(work) };
  return { ...work, cache: use };
}

/** Undefined if the entry is damaged. */
async function reuse(attempt: Attempt, entry: Entry, key: string): Promise<WorkDone | undefined> {
  const frames = readFrames(attempt.ledger.store, entry, key);
  let renewal: Recording | undefined;
  try {
    const { value: origin } = await frames.next();
    if (!origin) return undefined;
    if (isDueForRenewal(entry.path, origin)) renewal = attempt.undoWith(new Recording(attempt, entry.path, key));
    const work = await replay(renewal?.attempt ?? attempt, startingWith(origin, frames));
    await (renewal ? renewal.keep(work) : touch(entry.path));
    return work;
  } catch (error) {
    if (!(error instanceof DamagedEntry)) throw error;
    await renewal?.abort();
    return undefined;
  }
}

async function* startingWith(first: Frame, rest: AsyncIterable<Frame>): AsyncGenerator<Frame> {
  yield first;
  yield* rest;
}
