import { messageOf, type Place, RunError } from "../api/errors.ts";
import { text } from "../api/formats.ts";
import type { Job } from "../api/job.ts";
import { MB } from "../api/limits.ts";
import { openParts } from "../output/parts.ts";
import type { Sink, WriteEvent } from "../output/sink.ts";
import { CorruptSegment } from "../shuffle/segment.ts";
import type { Shuffle } from "../shuffle/shuffle.ts";
import type { Store } from "../store/store.ts";
import { BadRecords } from "./bad-records.ts";
import { TaskContext } from "./context.ts";
import { type Counters, newCounters } from "./counters.ts";
import { HandedOnSink } from "./handed-on.ts";
import type { Host, LoadedJob } from "./host.ts";
import { JobCalls } from "./job-calls.ts";
import { dataName, partName } from "./names.ts";
import type { Plan, StagePlan } from "./plan.ts";
import type { RunRecords } from "./records.ts";
import { sideInputsFor } from "./side-inputs.ts";
import { stagesOf } from "./stages.ts";
import { type Stager, stagerFor } from "./staging-notes.ts";
import type { TaskResult } from "./task-spec.ts";
import { noOddities, type Oddities } from "./warnings.ts";

export interface AttemptOptions {
  readonly host: Host;
  readonly records: RunRecords;
  readonly plan: Plan;
  readonly loaded: LoadedJob;
  readonly stage: number;
  readonly task: string;
  readonly id: string;
  readonly tempDir: string;
}

/** A map stops taking records when this share of its time is gone. The rest is for merging and uploading. */
const WORKING_SHARE = 0.7;

/** One try at one task: what every phase needs, and what must be undone if it does not commit. */
export class Attempt {
  readonly store: Store;
  readonly records: RunRecords;
  readonly job: Job;
  readonly stage: number;
  readonly counters: Counters = newCounters();
  readonly oddities: Oddities = noOddities();
  readonly calls = new JobCalls();
  readonly badRecords: BadRecords;
  readonly context: TaskContext;
  /** The last part of the name of any data that it writes. */
  readonly dataName: string;
  /** When to stop taking records, if the host has a deadline. */
  readonly stopAt: number | undefined;
  private readonly options: AttemptOptions;
  private readonly stager: Stager;
  private readonly writesText: boolean;
  private sink: Sink | undefined = undefined;

  constructor(options: AttemptOptions) {
    const { host, plan, task } = options;
    this.options = options;
    this.store = host.store;
    this.records = options.records;
    this.stage = options.stage;
    this.job = stagesOf(options.loaded.job)[options.stage] as Job;
    this.writesText = options.stage === plan.stages.length - 1 && (this.job.output?.kind ?? "text") === "text";
    this.dataName = dataName(task, options.id);
    this.stager = stagerFor(host.store, options.records, options.stage, this.dataName);
    this.badRecords = new BadRecords(this.stager, plan, task);
    this.context = new TaskContext(plan.request.params ?? {}, this.badRecords, this.calls);
    this.stopAt = host.deadline && Date.now() + (host.deadline - Date.now()) * WORKING_SHARE;
  }

  get shuffle(): Shuffle {
    const { settings, reducers } = this.options.plan.stages[this.stage] as StagePlan;
    return { job: this.job, settings, reducers, tempDir: this.options.tempDir, counters: this.counters };
  }

  /** Reads the side inputs and calls the job's `setup`. */
  async setUp(): Promise<void> {
    this.context.side = await sideInputsFor(this.store, this.job, this.options.plan, this.stage);
    this.context.state = await this.call(() => this.job.setup?.(this.context));
  }

  /** Parts in the last stage; in any other, records for the next. */
  async openSink(): Promise<Sink> {
    const { plan, task, tempDir } = this.options;
    const prefix = `${this.records.data(this.stage)}/records/${this.dataName}`;
    const count = (event: WriteEvent): void => {
      if (event === "escapedFormulas") this.counters[event]++;
      else this.oddities[event]++;
    };
    this.sink =
      this.stage < plan.stages.length - 1
        ? new HandedOnSink(this.store, prefix, Math.max(MB, plan.splitSize), tempDir)
        : await openParts(
            { stage: this.stager },
            plan.request.output,
            partName(task),
            this.job.output ?? text(),
            count,
            tempDir,
          );
    return this.sink;
  }

  /** Whether the task should `flush` before it takes another record. */
  get full(): boolean {
    return this.badRecords.full || this.sink?.full === true;
  }

  /** Call before waiting between two records. A job with `cleanup` may go on emitting, and await that there. */
  async pause(): Promise<void> {
    if (!this.job.cleanup) await this.calls.pause();
  }

  /** The record that a pair becomes when the job has no `reduce`. */
  pairRecord(key: unknown, value: unknown): unknown {
    if (value === null || value === undefined) {
      if (!this.writesText) this.oddities.nullValues++;
      return key;
    }
    if (key !== null) return [key, value];
    this.oddities.nullKeys++;
    return value;
  }

  async flush(): Promise<void> {
    if (this.sink?.full) await this.sink.flush();
    if (this.badRecords.full) await this.badRecords.flush();
  }

  /** Stages all that it has written. */
  async finish(): Promise<TaskResult> {
    const parts = (await this.sink?.finish()) ?? [];
    this.counters.outputBytes = parts.reduce((total, part) => total + part.bytes, 0);
    this.counters.badRecords = this.badRecords.count;
    const handedOn = this.sink instanceof HandedOnSink ? this.sink.files : undefined;
    const files = [...parts, ...(await this.badRecords.finish())];
    if (!(await this.calls.finish())) this.oddities.unfinishedWork++;
    return { files, handedOn };
  }

  async abort(): Promise<void> {
    await this.sink?.abort();
    await this.badRecords.abort();
  }

  /** Runs something that calls the job's code and touches no store, so that what it throws is not retried. */
  async call<Result>(work: () => Result): Promise<Awaited<Result>> {
    try {
      return await this.calls.call(work);
    } catch (error) {
      throw this.jobFailure(error);
    }
  }

  jobFailure(error: unknown): unknown {
    if (error instanceof RunError || error instanceof CorruptSegment || isDiskFull(error)) return error;
    const { label, ...position } = this.context.where();
    const place: Place = { ...position, jobStack: this.options.loaded.trace?.(error) };
    const name = error instanceof Error && error.name !== "Error" ? `${error.name}: ` : "";
    return new RunError(`${label ? `${label}: ` : ""}${name}${messageOf(error)}`, place, error);
  }
}

export function isDiskFull(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT|EFBIG)$/.test((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}
