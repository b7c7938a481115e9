import type { Job } from "../api/job.ts";
import { RunError } from "../base/errors.ts";
import { isPromise } from "../base/is-promise.ts";
import type { RecordBatch } from "../formats/reader.ts";
import type { SampleResult } from "../ledger/commit.ts";
import type { Split } from "../ledger/split.ts";
import type { SampleSpec } from "../ledger/task-spec.ts";
import type { Attempt } from "./attempt.ts";
import type { JobRunner } from "./job/job-runner.ts";
import { mapOperatorOf } from "./operators/choose-map-operator.ts";
import type { Pieces } from "./pieces.ts";
import { KeySample } from "./sinks/key-sample.ts";
import { SampledSource } from "./sources/sampled-source.ts";
import type { RecordSource } from "./sources/source.ts";
import { steppedBy } from "./sources/stepped-by.ts";

/** Maps a share of a split's records, only to see their keys. */
export async function runSample(
  attempt: Attempt,
  runner: JobRunner,
  pieces: Pieces,
  spec: SampleSpec,
): Promise<SampleResult> {
  const source = new SampledSource(
    spec.scale ? windows(attempt, pieces, spec.split) : await pieces.source(attempt, spec.split),
    spec,
  );
  const sink = new KeySample(attempt.job, () => source.weightOf(runner.context.records));
  runner.context.rehearsal = true;
  await mapOperatorOf(runner, attempt.counters).run(source, sink, attempt.deadline);
  runner.context.userCounters.clear();
  await attempt.ledger.samples(attempt.id.stage, attempt.dataName).put(await sink.finish());
  return { phase: "sample" };
}

/** A window may begin inside a quoted cell and be misread. It is then passed over: the maps will report a real fault. */
async function* windows(attempt: Attempt, pieces: Pieces, split: Split): RecordSource {
  for (let left = split; left.length > 0; ) {
    let reached = 0;
    try {
      for await (const batch of await pieces.source(attempt, left)) {
        reached = batch.piece;
        yield { ...batch, records: steppedBy(batch.records, () => nextIfReadable(batch.records)) };
      }
      return;
    } catch (error) {
      if (!(error instanceof RunError)) throw error;
      left = left.slice(reached + 1);
    }
  }
}

function nextIfReadable(records: RecordBatch): boolean {
  try {
    return records.next();
  } catch {
    return false;
  }
}

/** For the same reason, what `map` throws on a record of a window does not count. */
export function forgiving(job: Job): Job {
  const map: Job["map"] = (record, emit, ctx) => {
    try {
      const result = job.map(record, emit, ctx);
      return isPromise(result) ? result.then(undefined, () => {}) : undefined;
    } catch {
      return undefined;
    }
  };
  return { ...job, map };
}
