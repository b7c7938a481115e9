import type { StepOf } from "../../../api/datasets/steps.ts";
import { DAY_MILLIS } from "../../../api/values/dates.ts";
import { objectCode } from "../../../formats/columns/object-code.ts";
import { dateOfDays } from "../../../formats/columns/times.ts";
import type { ColumnBatch } from "../../../formats/reader.ts";
import type { Deadline } from "../../../seams/attempt.ts";
import type { Fields } from "../analysis/function-use.ts";
import { mayReject } from "../analysis/needs.ts";
import type { StepGraph } from "../analysis/step-graph.ts";
import type { DatasetStage, Tap } from "../planning/stages.ts";
import { FUNCTIONS, READING, SHUFFLING } from "./clock.ts";
import type { Loop } from "./loops.ts";
import { loopParts } from "./loops.ts";
import type { StepRun } from "./step-run.ts";
import { unfit } from "./steps/row-steps.ts";

/** From 1970 into the 22nd century. Other days are rare enough to be made anew. */
const USUAL_DAYS = 2 ** 16;

let sharedDays: (Date | undefined)[] | undefined;

function sharedDay(days: number): Date {
  if (days >>> 0 >= USUAL_DAYS) return dateOfDays(days);
  sharedDays ??= new Array(USUAL_DAYS).fill(undefined);
  sharedDays[days] ??= dateOfDays(days);
  return sharedDays[days];
}

/**
 * The hot loop for records that come as columns. The filters that follow the read, and then a join's gate, get only
 * their own fields. A row is made only once it has passed them, and only of the fields that later steps use.
 */
export function columnLoop(
  run: StepRun,
  { root }: DatasetStage,
  fields: ColumnBatch["fields"],
  deadline: Deadline | undefined,
): Loop<ColumnBatch> {
  const { pipeline } = run.facts;
  const { write } = run.code;
  const { enter, isFull } = loopParts(run);
  const filters = leadingFilters(pipeline, root);
  const last = filters.at(-1) ?? root;
  const receiver = run.receivers.get(last)!;
  const places = new Map(fields.map(({ name }, at) => [name, at]));

  /** Each value is made at most once for a row, so that what a function does to it lasts. */
  const cell = (name: string, asMillis = false): string => {
    const at = places.get(name)!;
    const stored = `values${at}[indexes${at}[at]]`;
    if (!fields[at]!.isDay) return stored;
    const orNull = (code: string): string => `((days = ${stored}) === null ? null : ${code})`;
    if (pipeline.mayShare(name)) return orNull(asMillis ? `days * ${DAY_MILLIS}` : write`${sharedDay}(days)`);
    return `(day${at} ??= ${orNull(write`${dateOfDays}(days)`)})`;
  };
  const rowOf = (names: Fields, compared?: ReadonlySet<string>): string =>
    objectCode(
      [...places.keys()]
        .filter((name) => names?.has(name) ?? true)
        .map((name) => [name, cell(name, compared?.has(name))]),
    );

  const begin = fields.map((_, at) => `const { values: values${at}, indexes: indexes${at} } = columns[${at}];`);
  const tests = filters.map(({ step }, number) => {
    const { f } = step as StepOf<"filter">;
    const { fields: used, compared, isFormula, context } = pipeline.useOf(f);
    const call = write`try {
        ${enter(FUNCTIONS)}
        passes = ${f}(${rowOf(used, compared)}, ${run.contextOf(step)});
        if (typeof passes === "object" && passes instanceof Promise) throw ${unfit}("filter", passes);
        ${enter(READING)}
      } catch (error) { throw ${run.failureOf(step)}(error, ${rowOf(undefined)}); }`;
    const count = write`if (!passes) continue; ${run.rows}[${run.idOf(step)}]++;`;
    const column = used!.size === 1 ? places.get([...used!][0]!) : undefined;
    if (!isFormula || context?.size !== 0 || column === undefined) return call + count;
    begin.push(write`const verdicts${number} = ${new Verdicts()}.of(values${column});`);
    return `{ const index = indexes${column}[at], known = verdicts${number}[index];
      if (known !== 0) passes = known === 2;
      else { ${call} verdicts${number}[index] = passes ? 2 : 1; } } ${count}`;
  });
  const { gate } = receiver;
  const isGated = gate && places.has(gate.field) && !fields[places.get(gate.field)!]!.isDay;
  // What follows has had few rows when V8 optimises the loop, which it would do again for each branch that is taken later.
  const drops = isGated || filters.length > 0;
  // Reading the clock takes longer than a formula does.
  const areQuick = drops && filters.every(({ step }) => pipeline.useOf((step as StepOf<"filter">).f).isFormula);
  const isLate =
    deadline &&
    write`${areQuick ? "(wasKept || at === first) && (wasKept = false, true) && " : ""}${deadline}.isNear()`;
  return run.code.compile(write`({ count, cursor, columns }, most) => {
    ${begin.join(" ")}
    const first = cursor.row + 1;
    let at = first, end = Math.min(count, first + most), wasKept = false, isLate = false;
    for (; at < end; at++) {
      cursor.row = at;
      ${isLate ? `if (${isLate}) { isLate = true; break; }` : ""}
      let passes, days ${fields.flatMap(({ isDay }, at) => (isDay ? `, day${at}` : [])).join("")};
      ${tests.join(" ")}
      ${isGated ? `if (${gate.drops(cell(gate.field))}) continue;` : ""}
      const row = ${rowOf(pipeline.needOf(last.step))};
      ${enter(SHUFFLING)}
      wasKept = true;
      ${drops ? run.apart(receiver).code : receiver.code}
      if (${isFull}) end = at;
    }
    ${run.attempt.counters}.mapInputRecords += at - first;
    ${run.rows}[${run.idOf(root.step)}] += at - first;
    return isLate ? "out of time" : at === count ? "ended" : "more";
  }`);
}

/** A formula of one field is worked out once for each entry of the column's dictionary. */
class Verdicts {
  private values: ArrayLike<unknown> = [];
  private verdicts = new Uint8Array(0);

  /** For each value: 0 until it is known, and then 1 for false or 2 for true. */
  of(values: ArrayLike<unknown>): Uint8Array {
    if (values !== this.values) this.verdicts = new Uint8Array(values.length);
    this.values = values;
    return this.verdicts;
  }
}

/** The filters right after a step that take some of a row's fields, and leave the row as it is. */
function leadingFilters(pipeline: StepGraph, { next: [only, ...others] }: Tap): Tap[] {
  if (!only || others.length > 0 || !("step" in only) || only.step.kind !== "filter") return [];
  const use = pipeline.useOf(only.step.f);
  return use.fields && !use.changes && !use.spreads && !mayReject(use) ? [only, ...leadingFilters(pipeline, only)] : [];
}
