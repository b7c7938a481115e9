import pMap from "p-map";
import { entryPath } from "../shared/ledger/cache-paths.ts";
import type { RunRequest } from "../shared/ledger/request.ts";
import type { Split } from "../shared/ledger/split.ts";
import type { RunLayout } from "../shared/planner/layout.ts";
import { splitBytes } from "../shared/planner/splits.ts";
import { FAN_OUT, type Store } from "../shared/store/store.ts";
import { ingredientsOf, mapKey, sideOf } from "../shared/task/cache/key.ts";
import { count, size } from "./figures.ts";

/** What a cache holds of the first stage. It is unknown for a total order, whose boundaries only a run finds. */
export type PlannedReuse = { readonly splits: number; readonly bytes: number; readonly bytesLeft: number } | "unknown";

/** It looks only whether the entries are there. */
export async function plannedReuse(
  store: Store,
  cache: string,
  jobHash: string,
  request: RunRequest,
  { plan, splits, splitSize, stages, side: allSide }: RunLayout,
): Promise<PlannedReuse> {
  if (plan.ranged) return "unknown";
  const isLast = stages.length === 1;
  const run = { request, jobHash };
  const side = sideOf(stages[0]!.job, allSide);
  const ingredients = ingredientsOf({ run, index: 0, plan: { ...plan, splitSize }, isLast, side, boundaries: [] });
  const look = (split: Split): Promise<unknown> => store.stat(entryPath(cache, mapKey(ingredients, split, 0)));
  const entries = await pMap(splits, look, { concurrency: FAN_OUT });
  const held = splits.filter((_, at) => entries[at]);
  const bytesOf = (some: readonly Split[]): number => some.reduce((total, split) => total + splitBytes(split), 0);
  return { splits: held.length, bytes: bytesOf(held), bytesLeft: bytesOf(splits) - bytesOf(held) };
}

export function describeReuse(reuse: PlannedReuse): string {
  if (reuse === "unknown")
    return 'with partition: "range", maps are reused only if the sample gives the same boundaries';
  const { splits, bytes, bytesLeft } = reuse;
  return `holds ${count(splits, "split")}, ${size(bytes)}; ${size(bytesLeft)} left to read. The estimate is for a full run`;
}
