import type { Step, StepOf } from "../../api/datasets/steps.ts";
import { isAsync } from "../../api/datasets/steps.ts";
import type { OperatorResult } from "../../ledger/commit.ts";
import type { Operator } from "../../seams/operator.ts";
import type { Outlet } from "../../seams/outlet.ts";
import type { Input } from "../../seams/source.ts";
import { withRunner } from "../map-reduce/operators.ts";
import type { StepsOptions } from "./planning/notes.ts";
import { type Exchange, stageOf, type Tap } from "./planning/stages.ts";
import { withRow } from "./run/code.ts";
import { copyOf } from "./run/exchanges/packing.ts";
import { openExchange } from "./run/exchanges/senders.ts";
import { pump } from "./run/pump.ts";
import { type Receiver, StepRun } from "./run/step-run.ts";
import { groupedStep } from "./run/steps/aggregation.ts";
import { heldFilter, heldJoin, heldTables } from "./run/steps/joins.ts";
import { rowStep } from "./run/steps/row-steps.ts";

/** Runs the steps of a dataset's stage, each row through all of them before the next is read. */
export const stepsOperator: Operator<Input, Outlet, StepsOptions> = (attempt, input, outlet, { held }) =>
  withRunner(attempt, outlet, async (runner) => {
    const stage = stageOf(attempt.job);
    const run = new StepRun(attempt, runner, stage.facts);
    const tables = await heldTables(attempt, held);
    const results: OperatorResult[] = [];
    const joins = stage.chain.slice(0, held.length);

    const receiverOf = async (next: Tap | Exchange): Promise<Receiver> => {
      if ("step" in next) return stepReceiver(run, next.step, await after(next));
      const at = joins.findIndex((join) => join.stage.reads.includes(next));
      if (at < 0) return openExchange(run, next, results);
      if (joins[at]!.onlyFilters)
        return heldFilter(run, next, tables[at]!, held[at]!, await openExchange(run, next, results));
      return heldJoin(run, joins[at]!.held, held[at]!, tables[at]!, await after(joins[at]!.stage.root));
    };
    const after = async (tap: Tap): Promise<Receiver> => {
      const { next } = tap;
      const receivers: Receiver[] = [];
      for (const each of next) receivers.push(await receiverOf(each));
      run.receivers.set(tap, receivers.length === 1 ? receivers[0]! : toAll(run, receivers, next.map(callsFunctions)));
      return run.receivers.get(tap)!;
    };
    const first = await after(stage.root);

    attempt.counters["windows" in input ? "reduceTasks" : "mapTasks"] = 1;
    run.clock.endPhase("shuffling");
    const rest = await pump(run, stage, input);
    Object.assign(runner.context, { records: undefined, group: undefined });
    await runner.call(() => first.end());
    await runner.calls.pause();
    for (const finish of run.finishing) await finish();
    run.clock.endPhase("shuffling");
    run.code.release();
    return {
      rest,
      hotKeys: "windows" in input ? input.windows.input.hotKeys() : undefined,
      shuffles: Object.assign({}, ...results.map(({ shuffles }) => shuffles)),
      files: results.flatMap(({ files = [] }) => files),
      stageFiles: results.flatMap(({ stageFiles = [] }) => stageFiles),
      note: run.note(),
    };
  });

async function stepReceiver(run: StepRun, step: Step, next: Receiver): Promise<Receiver> {
  if (step.kind === "aggregate" || step.kind === "distinct") return groupedStep(run, step as StepOf<"aggregate">, next);
  if (isAsync(step)) return new (await import("./run/steps/async-step.ts")).AsyncStep(run, step, next);
  if (step.kind !== "limit") return rowStep(run, step as StepOf<"map">, next);
  // The shuffle before it has given only that many.
  return { code: run.give(step, "row", next), end: () => next.end() };
}

/** Whether a row may reach a function of the user's, which could change it. */
function callsFunctions(next: Tap | Exchange): boolean {
  return "step" in next || next.to.kind === "aggregate" || next.role === "output";
}

/** Each branch gets the row as it was. */
function toAll(run: StepRun, receivers: readonly Receiver[], mayChange: readonly boolean[]): Receiver {
  const rowFor = (at: number): string =>
    at < receivers.length - 1 && mayChange[at] ? run.code.write`${copyOf}(row)` : "row";
  return {
    code: receivers.map((receiver, at) => withRow(rowFor(at), run.apart(receiver).code)).join(" "),
    async end() {
      for (const receiver of receivers) await receiver.end();
    },
  };
}
