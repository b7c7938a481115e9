import type { Step } from "../../../api/datasets/steps.ts";
import { comesFromRead } from "../../../api/datasets/steps.ts";
import type { Context } from "../../../api/job.ts";
import { messageOf, RunError } from "../../../base/errors.ts";
import { isFields } from "../../../formats/columns/stored-values.ts";
import type { Attempt } from "../../../seams/attempt.ts";
import { CorruptSegment } from "../../../shuffle/codec/segment.ts";
import { isDiskFull } from "../../../store/file/errors.ts";
import type { JobRunner } from "../../map-reduce/job-calls/job-runner.ts";
import { recordText } from "../../map-reduce/job-calls/record-text.ts";
import type { StepsNote } from "../planning/notes.ts";
import { describeStep } from "../planning/notes.ts";
import type { Facts, Tap } from "../planning/stages.ts";
import { stageOf } from "../planning/stages.ts";
import { Clock, FUNCTIONS, SHUFFLING } from "./clock.ts";
import { Code, fieldCode, withRow } from "./code.ts";

/** Takes the rows of a step, one at a time. */
export interface Receiver {
  /** The statements that take `row`. They hold those of all later steps, so they must be used only once. */
  readonly code: string;
  /** Set if it drops most rows by one field. `drops` gives a test of a value that counts its row, which then must not come. */
  readonly gate?: { readonly field: string; drops(value: string): string };
  /** After the last row. It passes on what it still holds, and then ends what follows it. */
  end(): void | Promise<void>;
}

/** What a stage does with each row on its way into a sink, and after the last. */
export interface Sender {
  /** The statements that take `row`. */
  readonly code: string;
  end?(): void;
  /** Once the sink has finished. `bytes` is the size of its pairs. */
  note?(bytes: number): void;
}

/** V8 does not optimise a function of more than 60 KB of bytecode. */
const MOST_CODE_CHARS = 20_000;

/** What a task must sometimes wait for. */
export interface Pausing {
  readonly full: boolean;
  flush(): Promise<void>;
}

/** What a source gives in place of a row that a step has dropped. */
export const NO_ROW: object = {};

type Notes = {
  [Name in "joins" | "sides" | "profiles"]: { -readonly [Key in keyof StepsNote[Name]]: StepsNote[Name][Key] };
};

/** What the steps of one task share. */
export class StepRun {
  readonly attempt: Attempt;
  readonly runner: JobRunner;
  readonly facts: Facts;
  readonly clock = new Clock();
  readonly code: Code;
  /** How many rows each step has given, by its id. */
  readonly rows: Float64Array;
  readonly pausing: Pausing[];
  /** To be done once every step has ended. */
  readonly finishing: (() => Promise<void>)[] = [];
  /** What takes the rows of each step. */
  readonly receivers = new Map<Tap, Receiver>();
  readonly notes: Notes = { joins: {}, sides: {}, profiles: {} };
  /** The row that a function is working on, and whether it has set that aside. Only kept where it could. */
  readonly current = { row: undefined as unknown, isRejected: false };
  private readonly taken = new Map<string, { step: Step; names: readonly string[]; lacking: Float64Array }>();

  constructor(attempt: Attempt, runner: JobRunner, facts: Facts) {
    this.attempt = attempt;
    this.runner = runner;
    this.facts = facts;
    this.code = new Code(`stage ${stageOf(attempt.job).node}`);
    this.rows = new Float64Array(facts.pipeline.steps.length);
    this.pausing = [runner.badRecords];
  }

  idOf(step: Step): number {
    return this.facts.pipeline.idOf(step);
  }

  /** Gives the error to throw for one that a step has met. */
  failureOf(step: Step): (error: unknown, row?: unknown) => unknown {
    return (error, row) => {
      if (error instanceof RunError || error instanceof CorruptSegment || isDiskFull(error)) return error;
      const { label, ...position } = this.runner.context.where();
      const name = error instanceof Error && error.name !== "Error" ? `${error.name}: ` : "";
      const shown = row === undefined ? "" : `\n    Row: ${recordText(withoutGaps(row))}`;
      const message = `${label && `${label}: `}${describeStep(this.facts, step)}: ${name}${messageOf(error)}${shown}`;
      return new RunError(message, { ...position, jobStack: this.attempt.trace?.(error) }, error);
    };
  }

  /** The `ctx` of a step's functions. After a shuffle or a join, whether a task knows a row's place depends on the sizes. */
  contextOf(step: Step): Context {
    const { runner, current } = this;
    const reject = (reason: string, record?: unknown): void => {
      current.isRejected = true;
      runner.context.reject(reason, record ?? current.row);
    };
    const own: PropertyDescriptorMap = { reject: { value: reject } };
    for (const name of followsRead(step) ? [] : ["file", "offset", "folders"]) {
      own[name] = {
        get(): never {
          throw new Error(
            `only the steps right after read() have ctx.${name}. Copy it into the row there, with derive().`,
          );
        },
      };
    }
    return Object.create(runner.context, own);
  }

  /** Statements that count a row of a step, and give it to what follows. */
  give(step: Step, row: string, next: Receiver): string {
    const following = next.code.length > MOST_CODE_CHARS ? this.apart(next).code : next.code;
    return withRow(row, this.code.write`${this.rows}[${this.idOf(step)}]++; ${following}`);
  }

  functionOf({ code }: Receiver): (row: unknown) => void {
    return this.code.compile(`(row) => { ${code} }`);
  }

  /** The same receiver in a function of its own. */
  apart(next: Receiver): Receiver {
    return { ...next, code: this.code.write`${this.functionOf(next)}(row);`, end: () => next.end() };
  }

  /** Statements about `row`, with what they throw turned into a step's failure. */
  guarded(step: Step, statements: string): string {
    return this.code.write`try { ${statements} } catch (error) { throw ${this.failureOf(step)}(error, row); }`;
  }

  /** The same for work that is about no one row. */
  attempted(step: Step, work: () => void): void {
    try {
      work();
    } catch (error) {
      throw this.failureOf(step)(error);
    }
  }

  /** Statements that declare a variable for what a function of the user's gives for `row`. */
  call(variable: string, f: object, ctx: Context): string {
    const enter = (part: number): string => this.code.write`if (${this.clock}.isOn) ${this.clock}.enter(${part});`;
    return this.code.write`${enter(FUNCTIONS)} const ${variable} = ${f}(row, ${ctx}); ${enter(SHUFFLING)}`;
  }

  /**
   * Statements that declare `v0`, `v1` and so on for some fields of `row`, with null for one that it lacks. `use` tells a
   * step's lists of names apart.
   */
  read(step: Step, use: string, names: readonly string[]): string {
    // For each name, how many rows have lacked it. Then the number of all rows.
    const lacking = new Float64Array(names.length + 1);
    this.taken.set(`${this.idOf(step)}-${use}`, { step, names, lacking });
    const { write } = this.code;
    const read = (name: string, at: number): string =>
      write`let v${at} = ${fieldCode("row", name)}; if (v${at} === undefined) { v${at} = null; ${lacking}[${at}]++; }`;
    return names.length === 0 ? "" : write`${names.map(read).join(" ")} ${lacking}[${names.length}]++;`;
  }

  note(): StepsNote {
    const fields = [...this.taken].flatMap(([key, { step, names, lacking }]) => {
      const seen = names.map((_, at) => Number(lacking[at]! < lacking.at(-1)!));
      return lacking.at(-1) ? [[key, { step: describeStep(this.facts, step), names, seen }]] : [];
    });
    const rows = [...this.rows.entries()].filter(([, count]) => count > 0);
    return {
      ...this.notes,
      rows: Object.fromEntries(rows),
      fields: Object.fromEntries(fields),
      time: this.clock.split(),
    };
  }
}

/** Whether a step's functions know the place of their row. */
export function followsRead(step: Step): boolean {
  return "input" in step && step.kind !== "mapGroups" && step.kind !== "mapBatches" && comesFromRead(step.input);
}

/** A join or a shuffle leaves a place for each field that a later step asks for, though no row may have it. */
function withoutGaps(row: unknown): unknown {
  return isFields(row) ? Object.fromEntries(Object.entries(row).filter(([, value]) => value !== undefined)) : row;
}
