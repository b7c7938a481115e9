import type { ReduceResult } from "../ledger/commit.ts";
import type { ReduceSpec } from "../ledger/task-spec.ts";
import { ReduceInput } from "../shuffle/read/reduce-input.ts";
import type { Attempt } from "./attempt.ts";
import { pairToRecordOf, shuffleOf } from "./attempt.ts";
import type { JobRunner } from "./job/job-runner.ts";
import { PairCopier } from "./operators/pair-copier.ts";
import { ReduceFunction } from "./operators/reduce-operator.ts";
import type { Pieces } from "./pieces.ts";

export async function runReduce(
  attempt: Attempt,
  runner: JobRunner,
  pieces: Pieces,
  spec: ReduceSpec,
): Promise<ReduceResult> {
  const { job, counters, ledger } = attempt;
  counters.reduceTasks = 1;
  const source = new ReduceInput(shuffleOf(attempt));
  try {
    await source.fetch(
      ledger.store,
      spec.segments.map(([name, start, end]) => ({ path: `${spec.folder}/${name}`, start, end })),
    );
    const operator = job.reduce
      ? new ReduceFunction(runner, counters)
      : new PairCopier(runner, counters, pairToRecordOf(attempt));
    const sink = attempt.undoWith(await pieces.sink(attempt));
    await operator.run([source], sink);
    return { phase: "reduce", hotKeys: source.hotKeys(), ...(await sink.finish()) };
  } finally {
    source.close();
  }
}
