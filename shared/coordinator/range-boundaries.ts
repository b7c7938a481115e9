import pMap from "p-map";
import type { Commit, SampledKeys } from "../ledger/commit.ts";
import { dataName } from "../ledger/names.ts";
import type { StagePlan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import { chooseBoundaries } from "../shuffle/write/range-boundaries.ts";
import { FAN_OUT } from "../store/store.ts";

export async function writeBoundaries(
  ledger: RunLedger,
  stage: number,
  { reducers, combines }: StagePlan,
  commits: readonly Commit[],
): Promise<void> {
  if (await ledger.boundaries(stage).get()) return;
  const read = ({ id, attempt }: Commit): Promise<SampledKeys> => ledger.samples(stage, dataName(id, attempt)).need();
  const weights = new Map<string, number>();
  for (const { keys } of await pMap(commits, read, { concurrency: FAN_OUT })) {
    // After combining, a key is about one record however often it was emitted.
    for (const [key, weight] of keys) weights.set(key, combines ? 1 : (weights.get(key) ?? 0) + weight);
  }
  const samples = [...weights].map(([key, weight]) => ({ key: Buffer.from(key, "base64"), weight }));
  const keys = chooseBoundaries(samples, reducers).map((key) => key.toString("base64"));
  await ledger.boundaries(stage).claim({ keys });
}
