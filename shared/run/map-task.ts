import { setImmediate } from "node:timers/promises";
import pMap from "p-map";
import { MapOutput } from "../shuffle/map-output.ts";
import type { Writer } from "../store/store.ts";
import type { Attempt } from "./attempt.ts";
import { Mapper } from "./mapper.ts";
import { partitionFolder } from "./names.ts";
import type { MapSpec, TaskResult } from "./task-spec.ts";

/** Shuffle objects that may be on their way to the store at once. */
const UPLOADS = 8;

export async function runMap(attempt: Attempt, spec: MapSpec): Promise<TaskResult> {
  attempt.counters.mapTasks = 1;
  if (attempt.shuffle.reducers === 0) return runMapOnly(attempt, spec);
  const ranges = spec.ranged ? await attempt.records.boundaries(attempt.stage).need() : undefined;
  const output = new MapOutput({
    ...attempt.shuffle,
    boundaries: ranges?.keys.map((key) => Buffer.from(key, "base64")),
  });
  try {
    const rest = await new Mapper(attempt, output.emit).run(spec.split, spec.skip);
    const expectedBytes = finishOutput(attempt, output);
    const { groupSize } = spec;
    return { rest, groupSize, segments: await writeSegments(attempt, output, groupSize, expectedBytes) };
  } finally {
    output.close();
  }
}

/** The last merges call the combiner. */
function finishOutput(attempt: Attempt, output: MapOutput): number {
  try {
    return output.finish();
  } catch (error) {
    throw attempt.jobFailure(error);
  }
}

async function runMapOnly(attempt: Attempt, spec: MapSpec): Promise<TaskResult> {
  const { counters } = attempt;
  const sink = await attempt.openSink();
  const emit = (key: unknown, value: unknown): void => {
    sink.write(attempt.pairRecord(key, value));
    counters.mapOutputRecords++;
    counters.outputRecords++;
  };
  return { rest: await new Mapper(attempt, emit).run(spec.split, spec.skip) };
}

/** Writes an object for each group of partitions that has any records, and gives the size of every segment. */
async function writeSegments(
  attempt: Attempt,
  output: MapOutput,
  groupSize: number,
  expectedBytes: number,
): Promise<number[]> {
  const { reducers } = attempt.shuffle;
  const sizes: number[] = Array(reducers).fill(0);
  const unfinished = new Set<Writer<void>>();

  function* chunks(first: number): Generator<Buffer> {
    try {
      for (let partition = first; partition < Math.min(first + groupSize, reducers); partition++) {
        for (const chunk of output.segment(partition)) {
          sizes[partition] = (sizes[partition] as number) + chunk.length;
          yield chunk;
        }
      }
    } catch (error) {
      // The last merge calls the combiner.
      throw attempt.jobFailure(error);
    }
  }

  // Segments come out of the merge one after another; only the wait for the store's answer can overlap.
  async function* written(): AsyncGenerator<Writer<void>> {
    for (let first = 0; first < reducers; first += groupSize) {
      const folder = `${attempt.records.data(attempt.stage)}/${partitionFolder(first, groupSize, reducers)}`;
      let writer: Writer<void> | undefined;
      for (const chunk of chunks(first)) {
        if (!writer) {
          writer = attempt.store.create(`${folder}/${attempt.dataName}`, (expectedBytes * groupSize) / reducers);
          unfinished.add(writer);
        }
        await writer.write(chunk);
        // Lets the uploads of earlier objects move on while the CPU is busy here.
        await setImmediate();
      }
      if (writer) yield writer;
    }
  }

  try {
    await pMap(written(), (writer) => writer.finish().then(() => unfinished.delete(writer)), { concurrency: UPLOADS });
  } finally {
    await Promise.all([...unfinished].map((writer) => writer.abort()));
  }
  return sizes;
}
