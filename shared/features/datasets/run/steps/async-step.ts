import { inspect } from "node:util";
import type { StepOf } from "../../../../api/datasets/steps.ts";
import { CALLS } from "../../../../api/datasets/steps.ts";
import type { Context } from "../../../../api/job.ts";
import { messageOf } from "../../../../base/errors.ts";
import { ListedRecords } from "../../../../formats/listed-records.ts";
import type { TaskContext } from "../../../map-reduce/job-calls/context.ts";
import { describeStep } from "../../planning/notes.ts";
import type { Pausing, Receiver, StepRun } from "../step-run.ts";
import { followsRead } from "../step-run.ts";
import { Pacing } from "./pacing.ts";

/** While the first call is slow, this many rows may be finished behind it. */
const HELD_ROWS = 5000;

/** Where the task stood when a row came. */
type RowPlace = Pick<TaskContext, "file" | "loggedFolders" | "records" | "group">;

interface Call {
  readonly rows: unknown[];
  readonly places: RowPlace[];
  /** Of its latest try. They count once the call's turn has come, so that their order is the input's. */
  effects: { rejected: [reason: string, record: unknown][]; counted: Parameters<Context["count"]>[] };
  outcome?: { readonly result: unknown } | { readonly error: unknown };
}

/** `mapAsync` and `mapBatches`. Rows come without waiting, and the task waits in `flush`, which passes results on in order. */
export class AsyncStep implements Receiver, Pausing {
  readonly code: string;
  private readonly run: StepRun;
  private readonly step: StepOf<"mapAsync" | "mapBatches">;
  private readonly next: Receiver;
  private readonly give: (row: unknown) => void;
  private readonly pacing: Pacing;
  private readonly context: Context;
  private readonly size: number;
  private readonly calls: Call[] = [];
  private gathering = newCall();
  private unbegun = 0;
  private wake = (): void => {};

  constructor(run: StepRun, step: AsyncStep["step"], next: Receiver) {
    const { attempt } = run;
    this.run = run;
    this.step = step;
    this.next = next;
    this.give = run.code.compile(`(row) => ${run.give(step, "row", next)}`);
    this.code = run.code.write`${this}.push(row);`;
    this.pacing = attempt.undoWith(new Pacing(step.options, { atOnce: attempt.atOnce, index: attempt.id.index }));
    this.context = run.contextOf(step);
    this.size = step.kind === "mapAsync" ? 1 : (step.options.size ?? CALLS.batchRows);
    run.pausing.push(this);
  }

  push(row: unknown): void {
    const { file, loggedFolders, records, group } = this.run.runner.context;
    this.gathering.places.push({
      file,
      loggedFolders,
      records: records && Object.assign(new ListedRecords([]), { offset: records.offset, record: row }),
      group,
    });
    if (this.gathering.rows.push(row) === this.size) this.begin();
  }

  get full(): boolean {
    return this.isBusy || this.calls[0]?.outcome !== undefined;
  }

  flush(): Promise<void> {
    return this.passOnWhile(() => this.isBusy);
  }

  async end(): Promise<void> {
    if (this.gathering.rows.length > 0) this.begin();
    await this.passOnWhile(() => this.calls.length > 0);
    await this.next.end();
  }

  /** Few calls wait to begin, so a task that meets its deadline has little left to do. */
  private get isBusy(): boolean {
    const mostCalls = Math.max(HELD_ROWS / this.size, 2 * this.pacing.concurrency);
    return this.unbegun > this.pacing.ahead || this.calls.length > mostCalls;
  }

  private begin(): void {
    const { step, gathering: call } = this;
    const ctx = this.contextOf(call);
    let hasBegun = false;
    const attempt = (): unknown => {
      if (!hasBegun) this.unbegun--;
      hasBegun = true;
      this.wake();
      call.effects = newCall().effects;
      return step.f(step.kind === "mapAsync" ? call.rows[0] : [...call.rows], ctx);
    };
    const settle = (outcome: Call["outcome"]): void => {
      call.outcome = outcome;
      this.wake();
    };
    this.gathering = newCall();
    this.calls.push(call);
    this.unbegun++;
    this.pacing.call(attempt).then(
      (result) => settle({ result }),
      (error: unknown) => settle({ error }),
    );
  }

  private contextOf(call: Call): Context {
    const { context } = this.run.runner;
    const own: Partial<Context> = {
      count: (...given) => void call.effects.counted.push(given),
      reject: (reason, record) => void call.effects.rejected.push([reason, record]),
      ...(followsRead(this.step) && { file: context.file, offset: context.offset, folders: context.folders }),
    };
    return Object.create(this.context, Object.getOwnPropertyDescriptors(own));
  }

  private async passOnWhile(holds: () => boolean): Promise<void> {
    const { runner, pausing, clock } = this.run;
    for (;;) {
      while (this.calls[0]?.outcome) {
        await runner.call(() => this.passOn(this.calls.shift()!));
        // Later steps and sinks are earlier in the list, and may now be full.
        for (const each of pausing.slice(0, pausing.indexOf(this))) if (each.full) await each.flush();
      }
      clock.endPhase("shuffling");
      if (!holds()) return;
      await runner.call(() => new Promise<void>((wake) => (this.wake = wake)));
      clock.endPhase("functions");
    }
  }

  private passOn({ rows, places, effects, outcome }: Call): void {
    const { run, step } = this;
    const { context } = run.runner;
    const { file, loggedFolders, records, group } = context;
    const nowhere = { file: "", loggedFolders: undefined, records: undefined, group: undefined };
    const moveTo = (row: number): unknown =>
      Object.assign(context, places[step.kind === "mapAsync" ? 0 : row] ?? nowhere);
    const rejectAll = (reason: string): void => {
      for (const [at, row] of rows.entries()) {
        moveTo(at);
        context.reject(reason, row);
      }
    };

    try {
      if ("error" in outcome!) {
        rejectAll(`${describeStep(run.facts, step)}: ${reasonOf(outcome.error)}`);
        return;
      }
      for (const given of effects.counted) context.count(...given);
      for (const [reason, record] of effects.rejected) {
        moveTo(rows.indexOf(record));
        if (record === undefined) rejectAll(reason);
        else context.reject(reason, record);
      }
      if (effects.rejected.some(([, record]) => step.kind === "mapAsync" || record === undefined)) return;
      moveTo(-1);
      for (const row of this.rowsOf(outcome!.result)) this.give(row);
    } catch (error) {
      throw run.failureOf(step)(error, step.kind === "mapAsync" ? rows[0] : undefined);
    } finally {
      Object.assign(context, { file, loggedFolders, records, group });
    }
  }

  private rowsOf(result: unknown): readonly unknown[] {
    const rows = this.step.kind === "mapAsync" ? [result] : result;
    if (Array.isArray(rows) && !rows.includes(undefined)) return rows;
    const wanted =
      this.step.kind === "mapAsync" ? "a row. To drop one, return null and add a filter()" : "an array of rows";
    throw new Error(`the function returned ${inspect(result, { maxArrayLength: 5 })}. Return ${wanted}.`);
  }
}

function newCall(): Call {
  return { rows: [], places: [], effects: { rejected: [], counted: [] } };
}

/** `fetch` says only that it has failed, and keeps the reason as the cause. */
function reasonOf(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : "";
  return messageOf(error) + cause;
}
