import { splitBytes } from "../../../shared/input/splits.ts";
import { newCounters } from "../../../shared/run/counters.ts";
import { readLine } from "../../../shared/run/json-lines.ts";
import { NO_USAGE } from "../../../shared/run/meter.ts";
import { newAttemptId, partitionFolder, partName } from "../../../shared/run/names.ts";
import type { Plan } from "../../../shared/run/plan.ts";
import type { RunRecords } from "../../../shared/run/records.ts";
import type { MapSpec, ReduceSpec, TaskRef, TaskResult, TaskSpec } from "../../../shared/run/task-spec.ts";
import { DEFAULT_UPLOAD_MEMORY, uploadRequests } from "../../../shared/store/s3-parts.ts";
import { writeAll } from "../../../shared/store/store.ts";

/**
 * Stand-ins for the tasks of a job that shuffles all of its input. Each reads its real spec and commits a record of
 * the real shape, but moves no data: it counts the requests that the S3 store would make.
 */
export class HollowTasks {
  readonly totals = { mappedBytes: 0, reducedBytes: 0, shuffleObjects: 0, shufflePuts: 0, shuffleGets: 0 };
  readonly #records: RunRecords;
  readonly #plan: Plan;
  readonly #reducers: number;

  constructor(records: RunRecords, plan: Plan) {
    this.#records = records;
    this.#plan = plan;
    this.#reducers = plan.stages[0]!.reducers;
  }

  async run({ task, spec: lines }: TaskRef): Promise<void> {
    const spec = await readLine<TaskSpec>(this.#records.store, lines);
    const attempt = newAttemptId();
    await this.#records.markAttempt(task, attempt);
    const result = spec.phase === "map" ? this.#map(spec) : await this.#reduce(task, spec as ReduceSpec);
    const times = { startedAt: Date.now(), endedAt: Date.now() };
    const counts = { counters: newCounters(), userCounters: {}, usage: NO_USAGE };
    await this.#records.commit(task).claim({ ...result, task, attempt, ...times, ...counts });
  }

  #map({ split, groupSize }: MapSpec): TaskResult {
    const reducers = this.#reducers;
    const bytes = splitBytes(split);
    const segments = Array.from({ length: reducers }, (_, at) => Math.floor((bytes + at) / reducers));
    const objects = new Map<string, number>();
    for (const [partition, size] of segments.entries()) {
      const folder = partitionFolder(partition, groupSize, reducers);
      objects.set(folder, (objects.get(folder) ?? 0) + size);
    }
    for (const size of objects.values()) {
      this.totals.shufflePuts += uploadRequests(
        size,
        { expectedBytes: size, memoryBytes: DEFAULT_UPLOAD_MEMORY },
        false,
      );
    }
    this.totals.mappedBytes += bytes;
    this.totals.shuffleObjects += objects.size;
    return { segments, groupSize };
  }

  async #reduce(task: string, { segments }: ReduceSpec): Promise<TaskResult> {
    const bytes = segments.reduce((total, [, start, end]) => total + end - start, 0);
    this.totals.reducedBytes += bytes;
    this.totals.shuffleGets += segments.length;
    const name = partName(task);
    const ticket = await writeAll(this.#records.store.stage(`${this.#plan.request.output}/${name}`), Buffer.alloc(0));
    return { files: [{ name, ticket, bytes, records: 0 }] };
  }
}
