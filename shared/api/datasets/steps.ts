import type { AnyAggregator } from "../aggregator.ts";
import type { Format } from "../formats.ts";
import type { Context, From } from "../job.ts";
import type { Order } from "../key.ts";
import type { JobSettings } from "../settings.ts";

// Steps are plain data: a job's bundle holds its own copy of the API, and the engine supplies the behaviour.

// biome-ignore lint/suspicious/noExplicitAny: The engine passes on rows whose type only the user's file knows.
export type RowFunction = (row: any, ctx: Context) => unknown;

export type Ordering = readonly (readonly [name: string, order: Order])[];

export type JoinKind = "join" | "leftJoin" | "fullJoin" | "semiJoin" | "antiJoin" | "crossJoin";

/** One field of what `aggregate` gives. */
export interface AggregateField {
  /** The built-in ones that the engine treats in a way of their own. */
  readonly kind?: "count" | "sum" | "mean" | "min" | "max" | "distinct" | "row";
  readonly aggregator: AnyAggregator;
  /** What it takes of each row. `count()` takes nothing. */
  readonly of?: string | RowFunction;
}

export interface CallOptions {
  /** How many calls each task has going at once. @default 10 */
  readonly concurrency?: number;
  /** Calls a second for the whole run, retries included. @default no limit */
  readonly rate?: number;
  /** Further calls after an error, with growing pauses. Then the rows are bad records. @default 0 */
  readonly retries?: number;
}

export interface BatchOptions extends CallOptions {
  /** The most rows for one call. @default 100 */
  readonly size?: number;
}

export const CALLS = {
  concurrency: 10,
  batchRows: 100,
  /** Calls do not arrive as evenly as they leave, so a little of a rate is left unused. */
  usedShare: 0.95,
} as const;

export type StepDefinition =
  | {
      readonly kind: "read";
      readonly name: string;
      readonly format: Format;
      readonly onlyNew?: boolean;
      /** Set by a merge, which reads those files of its output that the rows of an earlier step point to. */
      readonly among?: { readonly output: string; readonly rows: Step; readonly by: "bounds" | "names" };
    }
  | { readonly kind: "records"; readonly from: From }
  | ({ readonly input: Step } & (
      | { readonly kind: "map" | "flatMap" | "filter" | "derive"; readonly f: RowFunction }
      | { readonly kind: "mapAsync" | "mapBatches"; readonly f: RowFunction; readonly options: BatchOptions }
      | { readonly kind: "select" | "distinct"; readonly names: readonly string[] }
      | {
          readonly kind: "aggregate";
          readonly names: readonly string[];
          readonly fields: readonly (readonly [string, AggregateField])[];
        }
      | {
          readonly kind: "mapGroups";
          readonly names: readonly string[];
          readonly order: Ordering;
          readonly f: (key: never, rows: never, ctx: Context) => Iterable<unknown>;
        }
      | {
          readonly kind: "join";
          readonly how: JoinKind;
          readonly other: Step;
          readonly on: readonly (readonly [mine: string, theirs: string])[];
          readonly method?: "shuffle";
        }
      | { readonly kind: "union"; readonly other: Step }
      | { readonly kind: "orderBy"; readonly order: Ordering }
      | { readonly kind: "limit"; readonly count: number }
      | { readonly kind: "write"; readonly format: Format; readonly settings?: JobSettings }
    ));

/** `at` is the frame of the stack in which the user's file has called for it. Only the engine's own steps have a `label`. */
export type Step = StepDefinition & { readonly at: string; readonly label?: string };

export type StepOf<Kind extends Step["kind"]> = Step & { readonly kind: Kind };

export function isAsync(step: Step): step is StepOf<"mapAsync" | "mapBatches"> {
  return step.kind === "mapAsync" || step.kind === "mapBatches";
}

/** Whether each of a step's rows comes from one record of a file, with no shuffle in between. */
export function comesFromRead(step: Step): boolean {
  return (
    step.kind === "read" ||
    (/^(map|mapAsync|flatMap|filter|derive|select)$/.test(step.kind) && comesFromRead(inputsOfStep(step)[0]!))
  );
}

export function inputsOfStep(step: Step): Step[] {
  if (step.kind === "read" || step.kind === "records") return [];
  return step.kind === "join" || step.kind === "union" ? [step.input, step.other] : [step.input];
}

/** `called` is the function that the user's file has called. */
export function stepAt(called: (...given: never[]) => unknown, definition: StepDefinition): Step {
  const { stack = "" } = traced(called);
  return { ...definition, at: stack.split("\n")[1] ?? "" };
}

function traced(called: (...given: never[]) => unknown): { stack?: string } {
  const holder = {};
  Error.captureStackTrace(holder, called);
  return holder;
}
