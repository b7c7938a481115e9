import { inspect } from "node:util";
import type { Step, StepOf } from "../../../../api/datasets/steps.ts";
import { objectCode } from "../../../../formats/columns/object-code.ts";
import { mayReject, namesGivenBy } from "../../analysis/needs.ts";
import { fieldCode } from "../code.ts";
import type { Receiver, StepRun } from "../step-run.ts";
import { Spreader } from "./spreader.ts";

type RowStep = StepOf<"map" | "flatMap" | "filter" | "derive" | "select">;

/** A step that turns each row into none, one or several. */
export function rowStep(run: StepRun, step: RowStep, next: Receiver): Receiver {
  return { code: run.guarded(step, stepCode(run, step, next)), end: () => next.end() };
}

function stepCode(run: StepRun, step: RowStep, next: Receiver): string {
  const { current, facts } = run;
  if (step.kind === "select") {
    const need = facts.pipeline.needOf(step);
    const names = step.names.filter((name) => need?.has(name) ?? true);
    return (
      run.read(step, "select", names) + run.give(step, objectCode(names.map((name, at) => [name, `v${at}`])), next)
    );
  }
  const [call, use] = [run.call("result", step.f, run.contextOf(step)), resultCode(run, step, next)];
  if (!mayReject(facts.pipeline.useOf(step.f))) return call + use;
  return run.code
    .write`${current}.row = row; ${current}.isRejected = false; ${call} if (!${current}.isRejected) { ${use} }`;
}

function resultCode(run: StepRun, step: Exclude<RowStep, { kind: "select" }> & { f: object }, next: Receiver): string {
  const { pipeline } = run.facts;
  const { write } = run.code;
  const give = (row: string): string => run.give(step, row, next);
  const refuse = (test: string): string => write`if (${test}) throw ${unfit}("${step.kind}", result);`;
  const isPromise = "result instanceof Promise";
  if (step.kind === "filter")
    return `${refuse(`typeof result === "object" && ${isPromise}`)} if (result) ${give("row")}`;
  if (step.kind === "map") return `${refuse(`result === undefined || ${isPromise}`)} ${give("result")}`;
  if (step.kind === "flatMap") {
    return `${refuse('typeof result !== "object" || !result?.[Symbol.iterator]')} for (const item of result) ${give("item")}`;
  }
  const need = pipeline.needOf(step);
  const given = namesGivenBy(pipeline.useOf(step.f));
  const merged =
    need && given
      ? objectCode([...need].map((name) => [name, fieldCode(given.includes(name) ? "result" : "row", name)]))
      : write`${new Spreader(run.code, theSecond)}.spread(row, result)`;
  const checkRow = write`if (typeof row !== "object" || row === null || Array.isArray(row)) throw ${unfit}("row", row);`;
  return `${checkRow} ${refuse(`typeof result !== "object" || result === null || Array.isArray(result) || ${isPromise}`)} ${give(merged)}`;
}

function theSecond(_: unknown, second: unknown): unknown {
  return second;
}

const EXPECTED: Readonly<Partial<Record<Step["kind"], string>>> = {
  map: "Return a row, or drop rows with filter() or flatMap().",
  flatMap: "Return an array of rows.",
  derive: "Return an object of fields, as in (row) => ({ total: row.a + row.b }).",
};

export function unfit(kind: Step["kind"] | "row", value: unknown): Error {
  if (kind === "row")
    return new Error("the row is no object, so it cannot be given fields. Make one of it with map().");
  if (!(value instanceof Promise)) return new Error(`the function returned ${inspect(value)}. ${EXPECTED[kind]}`);
  value.catch(() => {});
  return new Error("the function returned a promise. To wait for something, use mapAsync().");
}
