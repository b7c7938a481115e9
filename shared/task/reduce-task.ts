import { messageOf, RunError } from "../base/errors.ts";
import type { ReduceResult } from "../ledger/commit.ts";
import type { ReduceSpec } from "../ledger/task-spec.ts";
import { segmentsOf } from "../ledger/task-spec.ts";
import { unreadableFile } from "../shuffle/read/fetch.ts";
import type { Attempt } from "./attempt.ts";
import { pairToRecordOf, shuffleOf } from "./attempt.ts";
import type { JobRunner } from "./job/job-runner.ts";
import { PairCopier } from "./operators/pair-copier.ts";
import { ReduceFunction } from "./operators/reduce-operator.ts";
import type { Pieces } from "./pieces.ts";
import { PartitionWindows } from "./sources/partition-source.ts";
import { reduceByProgram } from "./streaming/reduce.ts";

/** Neighbouring partitions begin far apart, and any number of them is spread evenly. */
const GOLDEN_RATIO = 0.618034;

/** A reducer's input is missing or damaged. The coordinator has its map done again. */
export class LostShuffleObject extends RunError {}

export async function runReduce(
  attempt: Attempt,
  runner: JobRunner,
  pieces: Pieces,
  spec: ReduceSpec,
): Promise<ReduceResult> {
  const { id, job, counters, ledger } = attempt;
  counters.reduceTasks = 1;
  const segments = segmentsOf(spec);
  const source = new PartitionWindows({
    store: ledger.store,
    shuffle: shuffleOf(attempt),
    segments,
    range: { from: decodeKey(spec.from), to: decodeKey(spec.to) },
    startAt: ((id.index + (id.share ?? 0)) * GOLDEN_RATIO) % 1,
    deadline: attempt.stagePlan.divisible ? attempt.deadline : undefined,
    limits: attempt.limits,
  });
  try {
    if (job.streaming) {
      const reduced = await reduceByProgram(attempt, runner, source, attempt.undoWith(await pieces.sink(attempt)));
      return { phase: "reduce", rest: source.rest?.toString("base64"), ...reduced };
    }
    const operator = job.reduce
      ? new ReduceFunction(runner, counters)
      : new PairCopier(runner, counters, pairToRecordOf(attempt));
    const sink = attempt.undoWith(await pieces.sink(attempt));
    await operator.run(source, sink);
    return {
      phase: "reduce",
      hotKeys: source.input.hotKeys(),
      rest: source.rest?.toString("base64"),
      ...(await sink.finish()),
    };
  } catch (error) {
    const file = unreadableFile(error);
    throw segments.some(({ path }) => path === file) ? new LostShuffleObject(messageOf(error), { file }, error) : error;
  } finally {
    source.input.close();
  }
}

function decodeKey(base64: string | undefined): Buffer | undefined {
  return base64 === undefined ? undefined : Buffer.from(base64, "base64");
}
