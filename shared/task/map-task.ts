import type { MapResult } from "../ledger/commit.ts";
import { partitionFolder } from "../ledger/names.ts";
import type { MapSpec } from "../ledger/task-spec.ts";
import type { Writer } from "../store/store.ts";
import type { Attempt } from "./attempt.ts";
import { pairToRecordOf, shuffleOf } from "./attempt.ts";
import type { JobRunner } from "./job/job-runner.ts";
import { mapOperatorOf } from "./operators/choose-map-operator.ts";
import type { Pieces } from "./pieces.ts";
import { PairRecords } from "./sinks/pair-records.ts";
import { ShuffleSink } from "./sinks/shuffle-sink.ts";

export async function runMap(attempt: Attempt, runner: JobRunner, pieces: Pieces, spec: MapSpec): Promise<MapResult> {
  attempt.counters.mapTasks = 1;
  const source = await pieces.source(attempt, spec.split, spec.from);
  const sink = attempt.undoWith(
    shuffleOf(attempt).reducers === 0
      ? new PairRecords(await pieces.sink(attempt), pairToRecordOf(attempt), attempt.counters)
      : await openShuffle(attempt, runner, spec),
  );
  const rest = await mapOperatorOf(runner, attempt.counters).run(source, sink, attempt.deadline);
  return { phase: "map", rest, ...(await sink.finish()) };
}

export async function openShuffle(attempt: Attempt, runner: JobRunner, { groupSize }: MapSpec): Promise<ShuffleSink> {
  const { ledger, id, dataName } = attempt;
  const keys = attempt.stagePlan.ranged ? (await ledger.boundaries(id.stage).need()).keys : [];
  const shuffle = { ...shuffleOf(attempt), boundaries: keys.map((key) => Buffer.from(key, "base64")) };
  const create = (first: number, expectedBytes: number): Writer<void> =>
    attempt.create(
      ledger.shuffleObject(id.stage, partitionFolder(first, groupSize, shuffle.reducers), dataName),
      expectedBytes,
    );
  return new ShuffleSink(shuffle, { groupSize, create }, runner.blame);
}
