import { inspect } from "node:util";
import type { StepOf } from "../../../../api/datasets/steps.ts";
import type { Context } from "../../../../api/job.ts";
import type { Key } from "../../../../api/key.ts";
import { objectCode } from "../../../../formats/columns/object-code.ts";
import type { Span } from "../../../../shuffle/codec/bytes.ts";
import type { Groups } from "../../../../shuffle/merge/groups.ts";
import type { ReduceInput } from "../../../../shuffle/read/reduce-input.ts";
import { FUNCTIONS } from "../clock.ts";
import type { StepRun } from "../step-run.ts";
import { NO_ROW } from "../step-run.ts";

/** The rows that the function of `mapGroups` yields. */
export class MappedGroups {
  readonly unpack: (span: Span) => unknown;
  private readonly run: StepRun;
  private readonly step: StepOf<"mapGroups">;
  private readonly context: Context;
  private readonly keyOf: (key: Key) => never;
  private rows: Iterator<unknown> | undefined = undefined;

  constructor(run: StepRun, step: StepOf<"mapGroups">, unpack: MappedGroups["unpack"]) {
    this.run = run;
    this.step = step;
    this.unpack = unpack;
    this.context = run.contextOf(step);
    this.keyOf = run.code.compile(`(key) => (${objectCode(step.names.map((name, at) => [name, `key[${at}]`]))})`);
  }

  /** Gives `NO_ROW` once the window has no more. */
  next(window: ReduceInput): unknown {
    const { clock, current } = this.run;
    if (clock.isOn) clock.enter(FUNCTIONS);
    for (;;) {
      if (!this.rows && !window.nextGroup()) return NO_ROW;
      current.row = undefined;
      this.rows ??= this.begin(window.groups);
      const { done, value } = this.rows.next();
      if (!done) return value;
      if (value !== undefined)
        throw new Error(`the function returned ${inspect(value)}, which would be lost. Use yield for a row.`);
      this.rows = undefined;
    }
  }

  private begin(groups: Groups): Iterator<unknown> {
    const result = this.step.f(this.keyOf(groups.key()), groups.values(this.unpack) as never, this.context);
    if (typeof result === "object" && result?.[Symbol.iterator]) return result[Symbol.iterator]();
    throw new Error(`the function returned ${inspect(result)}. Write it as function* (key, rows), and yield each row.`);
  }
}
