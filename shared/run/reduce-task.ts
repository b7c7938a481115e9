import { setImmediate } from "node:timers/promises";
import { inspect } from "node:util";
import type { Key } from "../api/job.ts";
import type { Sink } from "../output/sink.ts";
import { PairLines } from "../shuffle/pair-lines.ts";
import { ReduceInput } from "../shuffle/reduce-input.ts";
import type { Attempt } from "./attempt.ts";
import { isPromise } from "./job-calls.ts";
import type { ReduceSpec, TaskResult } from "./task-spec.ts";

export async function runReduce(attempt: Attempt, { folder, segments }: ReduceSpec): Promise<TaskResult> {
  attempt.counters.reduceTasks = 1;
  const input = new ReduceInput(attempt.shuffle);
  try {
    await input.fetch(
      attempt.store,
      segments.map(([name, start, end]) => ({ path: `${folder}/${name}`, start, end })),
    );
    if (attempt.job.reduce) await attempt.setUp();
    const reducer = new Reducer(attempt, input, await attempt.openSink());
    while (await attempt.call(() => reducer.doSome())) {
      if (!attempt.full) continue;
      await attempt.flush();
      // Lets uploads move on while the CPU is busy here.
      await setImmediate();
    }
    await attempt.calls.pause();
    return { hotKeys: input.hotKeys() };
  } finally {
    input.close();
  }
}

/** The hot loops. Each goes on until the input ends (false) or there is something to wait for (true). */
class Reducer {
  private readonly attempt: Attempt;
  private readonly input: ReduceInput;
  private readonly sink: Sink;
  /** The records of the current key. One key may yield more than memory holds, so it can be paused. */
  private records: Iterator<unknown> | AsyncIterator<unknown> | undefined = undefined;

  constructor(attempt: Attempt, input: ReduceInput, sink: Sink) {
    this.attempt = attempt;
    this.input = input;
    this.sink = sink;
  }

  doSome(): boolean | Promise<boolean> {
    const { reduce, output } = this.attempt.job;
    if (reduce) return this.reduceSome();
    const asText = this.sink.writeLines !== undefined && (output?.kind ?? "text") === "text";
    return asText && this.input.copiesLines ? this.copySomeBytes() : this.copySome();
  }

  private copySome(): boolean {
    while (this.input.nextPair()) {
      this.writePair();
      if (this.sink.full) return true;
    }
    return false;
  }

  private copySomeBytes(): boolean {
    const { attempt, input, sink } = this;
    const lines = PairLines.empty();
    while (!sink.full) {
      const stop = input.copyLines(lines);
      const { count } = lines;
      if (count > 0) sink.writeLines?.(lines.take(), count);
      attempt.counters.outputRecords += count;
      if (stop === "ended") return false;
      if (stop === "decoded") this.writePair();
    }
    return true;
  }

  private writePair(): void {
    const { attempt, input } = this;
    attempt.context.group = input;
    this.sink.write(attempt.pairRecord(input.key, input.value));
    attempt.counters.outputRecords++;
  }

  private reduceSome(): boolean | Promise<boolean> {
    const { attempt, input } = this;
    const { job, context } = attempt;
    while (!attempt.full) {
      if (!this.records) {
        if (!input.next()) return false;
        context.group = input;
        const result: unknown = job.reduce?.(input.key as Key, input.values, context);
        if (isPromise(result)) return result.then((records) => this.begin(records));
        this.begin(result);
      }
      const step = (this.records as Iterator<unknown> | AsyncIterator<unknown>).next();
      if (isPromise(step)) return step.then((settled) => this.take(settled));
      this.take(step);
    }
    return true;
  }

  private begin(result: unknown): true {
    // A string is iterable too, and would come out a letter a line.
    const records = (typeof result === "object" ? result : undefined) as
      | Partial<Iterable<unknown> & AsyncIterable<unknown>>
      | undefined;
    this.records = records?.[Symbol.iterator]?.() ?? records?.[Symbol.asyncIterator]?.();
    if (this.records) return true;
    throw new Error(`reduce returned ${inspect(result)}. Write it as *reduce(key, values) and yield each record.`);
  }

  private take(step: IteratorResult<unknown>): true {
    if (!step.done) {
      this.sink.write(step.value);
      this.attempt.counters.outputRecords++;
    } else if (step.value === undefined) {
      this.records = undefined;
    } else {
      throw new Error(`reduce returned ${inspect(step.value)}, which would be lost. Use yield for a record.`);
    }
    return true;
  }
}
