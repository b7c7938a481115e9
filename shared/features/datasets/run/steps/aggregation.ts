import type { StepOf } from "../../../../api/datasets/steps.ts";
import type { Scalar } from "../../../../api/key.ts";
import { checkKey, compareKeys } from "../../../../api/key-order.ts";
import { objectCode } from "../../../../formats/columns/object-code.ts";
import { addCode, fieldsOf, givenCode, ownCopy } from "../exchanges/group-states.ts";
import type { Receiver, StepRun } from "../step-run.ts";

type Aggregate = StepOf<"aggregate">;

/** The row of a group, from the code of its key's elements and of its aggregators' states. */
export function resultCode(
  run: StepRun,
  step: Aggregate,
  element: (at: number) => string,
  state: (at: number) => string,
): string {
  const fields = fieldsOf(run.facts, step);
  return objectCode([
    ...step.names.map((name, at) => [name, element(at)] as const),
    ...step.fields.map(([name], at) => [name, run.code.write`${fields[at]!.aggregator}.result(${state(at)})`] as const),
  ]);
}

/** The key of the rows that a step is at. */
class CurrentKey {
  /** Undefined before the first row. */
  key: Scalar[] | undefined = undefined;

  has(key: Scalar[]): boolean {
    checkKey(key, "a key");
    return this.key !== undefined && compareKeys(key, this.key) === 0;
  }

  moveTo(key: Scalar[]): void {
    this.key = key.map(ownCopy) as Scalar[];
  }
}

/** A step that groups rows which are grouped by its key already, and so needs no shuffle. */
export function groupedStep(run: StepRun, step: StepOf<"aggregate" | "distinct">, next: Receiver): Receiver {
  const { write } = run.code;
  const current = new CurrentKey();
  const key = `const key = [${step.names.map((_, at) => `v${at}`)}];`;
  if (step.kind === "distinct") {
    const code = write`${run.read(step, "key", step.names)} ${key}
      if (!${current}.has(key)) { ${current}.moveTo(key); ${run.give(step, "row", next)} }`;
    return { code: run.guarded(step, code), end: () => next.end() };
  }
  const fields = fieldsOf(run.facts, step);
  const states: unknown[] = [];
  const state = (at: number): string => write`${states}[${at}]`;
  const result = resultCode(run, step, (at) => write`${current}.key[${at}]`, state);
  const giveGroup = run.code.compile<() => void>(write`() => { if (${current}.key) ${run.give(step, result, next)} }`);
  const starts = fields.map(({ aggregator }, at) => write`${state(at)} = ${aggregator}.start();`);
  const { read, given } = givenCode(run, step);
  const adds = step.fields.map(
    ([, field], at) => `{ ${given[at]} ${addCode(run.code, field, fields[at]!.aggregator, state(at))} }`,
  );
  const code = write`${read} ${key}
    if (!${current}.has(key)) { ${giveGroup}(); ${current}.moveTo(key); ${starts.join(" ")} }
    ${adds.join(" ")}`;
  return {
    code: run.guarded(step, code),
    end() {
      run.attempted(step, giveGroup);
      return next.end();
    },
  };
}
