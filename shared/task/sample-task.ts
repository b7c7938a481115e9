import type { SampleResult } from "../ledger/commit.ts";
import type { SampleSpec } from "../ledger/task-spec.ts";
import type { Attempt } from "./attempt.ts";
import type { JobRunner } from "./job/job-runner.ts";
import { MapFunction } from "./operators/map-operator.ts";
import type { Pieces } from "./pieces.ts";
import { KeySample } from "./sinks/key-sample.ts";
import { SampledSource } from "./sources/sampled-source.ts";

/** Maps a share of a split's records, only to see their keys. */
export async function runSample(
  attempt: Attempt,
  runner: JobRunner,
  pieces: Pieces,
  spec: SampleSpec,
): Promise<SampleResult> {
  const source = new SampledSource(await pieces.source(attempt, spec.split), spec.stride);
  const sink = new KeySample(attempt.job, source);
  runner.context.rehearsal = true;
  await new MapFunction(runner, attempt.counters).run(source, sink, attempt.deadline);
  runner.context.userCounters.clear();
  await attempt.ledger.samples(attempt.id.stage, attempt.dataName).put(await sink.finish());
  return { phase: "sample" };
}
