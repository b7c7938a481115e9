import type { AnyAggregator } from "../../../../api/aggregator.ts";
import { SAFE_TO_ADD } from "../../../../api/aggregators/exact-sum.ts";
import { count } from "../../../../api/aggregators/totals.ts";
import type { AggregateField, StepOf } from "../../../../api/datasets/steps.ts";
import type { Key } from "../../../../api/key.ts";
import { kindOfDate, nanosOf, storedDate } from "../../../../api/values/dates.ts";
import { Decimal } from "../../../../api/values/decimal.ts";
import * as Layout from "../../../../shuffle/codec/fold-layout.ts";
import type { Blocks } from "../../../../shuffle/codec/records.ts";
import type { Collected, Collector } from "../../../../shuffle/write/collector.ts";
import type { FoldedField } from "../../../../shuffle/write/fold-table.ts";
import { FoldTable, foldedFields } from "../../../../shuffle/write/fold-table.ts";
import { FOLDS, pairsOf, readFolded } from "../../../../shuffle/write/folds.ts";
import type { MapOutput } from "../../../../shuffle/write/map-output.ts";
import { numberOfKey } from "../../../join/whole-keys.ts";
import { namesIn } from "../../analysis/needs.ts";
import type { Facts } from "../../planning/stages.ts";
import { countsValues } from "../../planning/stages.ts";
import type { Code } from "../code.ts";
import type { Sender, StepRun } from "../step-run.ts";
import { DIGIT_SUMS } from "../steps/digit-sum.ts";
import { copyOf } from "./packing.ts";
import { keyCode, plainKey } from "./pair-writer.ts";
import { valueText } from "./whole-row-key.ts";

// The states of an aggregate's groups, on their way through the shuffle. A record's value has the floats that
// the kernels have folded, or an array of the aggregators' states, or both.
// If different values are counted, a key goes on with the field's place and a value, or with -1 for the states.

type Aggregate = StepOf<"aggregate">;

/** One for each field. Different values are counted apart, and here only their number is kept. */
export function fieldsOf({ shapes }: Facts, { input, fields }: Aggregate): FoldedField[] {
  return foldedFields(
    fields.map(([, { kind, aggregator, of }]): FoldedField => {
      if (kind === "distinct") return COUNTED_APART;
      if (kind === "row") return { aggregator, fold: undefined, detach: (best: unknown[]) => best.map(ownCopy) };
      if (typeof of !== "string" || (kind !== "sum" && kind !== "mean"))
        return { aggregator, fold: kind && FOLDS[kind] };
      return DIGIT_SUMS[Number(shapes.get(input)!.fields.get(of)?.type?.kind === "decimal")]![kind];
    }),
  );
}

const COUNTED_APART = { aggregator: count() as AnyAggregator, fold: undefined };

/** Statements that declare `v0` and so on for the key of `row`, and the statements that declare `given` for each field. */
export function givenCode(run: StepRun, step: Aggregate): { read: string; given: string[] } {
  const names = [...step.names, ...new Set(namesIn(step)[0]!.filter((name) => !step.names.includes(name)))];
  const ctx = run.contextOf(step);
  const given = step.fields.map(([, { of }]) =>
    typeof of === "function"
      ? `${run.call("result", of, ctx)} const given = result ?? null;`
      : `const given = ${of === undefined ? 0 : `v${names.indexOf(of)}`};`,
  );
  return { read: run.read(step, "fields", names), given };
}

/** A statement that adds `given` to the state in a variable, through the field's aggregator. */
export function addCode({ write }: Code, { kind }: AggregateField, aggregator: AnyAggregator, state: string): string {
  if (kind === "distinct") return "";
  return write`${kind === "count" ? "if (given !== null)" : ""} ${state} = ${aggregator}.add(${state}, ${ownCopy}(given));`;
}

/** Folds rows into their groups' states, in the shuffle's own table of keys. */
export function statesSender(run: StepRun, step: Aggregate, output: MapOutput): Sender {
  const { write } = run.code;
  const fields = fieldsOf(run.facts, step);
  const { read, given } = givenCode(run, step);
  const longer = (rest: string): string => `[${[...step.names.map((_, at) => `v${at}`), rest]}]`;
  const key = countsValues(step) ? longer("-1, null") : keyCode(step.names.length);
  const eachCounted = (put: (key: string) => string): string[] =>
    step.fields.map(([, { kind }], at) => {
      const value = write`${at}, Array.isArray(given) ? ${valueText}(given) : ${plainKey}(given)`;
      return kind === "distinct" ? `{ ${given[at]} if (given !== null) { ${put(longer(value))} } }` : "";
    });
  if (!run.attempt.nodePlan.settings.combine) {
    const adds = step.fields.map(([, field], at) => {
      const { aggregator } = fields[at]!;
      const add = addCode(run.code, field, aggregator, `states[${at}]`);
      return write`states[${at}] = ${aggregator}.start(); ${add && `{ ${given[at]} ${add} }`}`;
    });
    const values = eachCounted((key) => write`${output}.emit(${key}, null);`);
    return {
      code: write`${read} const states = []; ${adds.join(" ")} ${output}.emit(${key}, states); ${values.join(" ")}`,
    };
  }
  const { table } = output.collectWith((shuffle, buffer) => new GroupCollector(new FoldTable(shuffle, buffer, fields)));
  const makeRoom = write`if (${output}.full) ${output}.finishSpill();`;
  const add = (key: string): string => write`if (${table}.add(${key})) ${output}.beginSpill();`;
  let folds = 0;
  const stages = step.fields.map(([, { kind }], at) => {
    if (kind === "distinct") return "";
    const other = write`${table}.stage(${at}, given${kind === "row" ? "" : write`, ${ownCopy}`});`;
    if (!fields[at]!.fold) return `{ ${given[at]} ${kind === "count" ? "if (given !== null)" : ""} ${other} }`;
    const [amount, type] = [`amounts[first + ${2 * folds}]`, `amounts[first + ${2 * folds++ + 1}]`];
    if (kind === "count") return `{ ${given[at]} ${type} = given === null ? ${Layout.NO_AMOUNT} : ${Layout.NUMBER}; }`;
    return write`{ ${given[at]!} const amount = ${numberOfKey}(given);
      if (Math.abs(amount) < ${SAFE_TO_ADD}) { ${amount} = amount; ${type} = typeof given === "number" ? ${Layout.NUMBER} : ${Layout.BIGINT}; }
      else if (given === null) ${type} = ${Layout.NO_AMOUNT};
      else ${other} }`;
  });
  const values = eachCounted((key) => write`${makeRoom} ${table}.stageNothing(); ${add(key)}`);
  return {
    code: write`${read} ${makeRoom} const amounts = ${table}.amounts, first = ${table}.at;
      ${stages.join(" ")} ${add(key)} ${values.join(" ")}`,
  };
}

class GroupCollector implements Collector {
  readonly combines = true;
  readonly table: FoldTable;

  constructor(table: FoldTable) {
    this.table = table;
  }

  add(key: Key): boolean {
    return this.table.add(key);
  }

  finish(): Collected {
    const bytes = this.table.finish();
    return { pairs: this.table.added, pairBytes: this.table.keys.keyBytes, bytes };
  }

  blocks(partition: number): Blocks {
    return this.table.foldedBlocks(partition);
  }

  clear(): void {
    this.table.clear();
  }
}

/**
 * Statements that declare `s0` and so on for the merged states of all records of the group in `groups`. A field's floats
 * are merged as floats while they can be, which spares making a state of each record's.
 */
export function mergeCode({ write }: Code, fields: readonly FoldedField[]): string {
  const floats = new Float64Array(2 * fields.reduce((pairs, { fold }) => pairs + (fold ? pairsOf(fold) : 0), 0));
  const held = floats.slice();
  const ends: string[] = [];
  let next = 0;
  const merges = fields.map(({ aggregator, fold }, at) => {
    const merge = (later: string): string =>
      write`later = ${later}; s${at} = has${at} ? ${aggregator}.merge(s${at}, later) : later; has${at} = true;`;
    if (!fold) return merge(write`rests ? rests[${at}] : ${aggregator}.start()`);
    const places = Array.from({ length: 2 * pairsOf(fold) }, () => next++);
    const release = merge(write`${fold}.stateOf(${held}, ${places[0]!})`);
    ends.push(release);
    return write`rest = rests?.[${at}];
      if (isFirst || rest !== undefined || !${fold}.absorb(${held}, ${floats}, ${places[0]!})) {
        if (!isFirst) { ${release} }
        if (rest !== undefined) { ${merge("rest")} }
        ${places.map((place) => write`${held}[${place}] = ${floats}[${place}];`).join(" ")}
      }`;
  });
  return write`let later, rest${fields.map((_, at) => `, s${at}, has${at} = false`).join("")};
    for (let isFirst = true; groups.nextRecord(); isFirst = false) {
      const rests = ${readFolded}(groups.atValue(), groups.cursor.end, ${floats});
      ${merges.join(" ")}
    }
    ${ends.join(" ")}`;
}

/** A value for an aggregator that may keep it, whatever becomes of its row. */
export function ownCopy(value: unknown): unknown {
  // A slice of a line would keep a whole chunk of the input alive. V8 copies only strings that are shorter than this.
  if (typeof value === "string") return value.length < 13 ? value : ` ${value}`.slice(1);
  if (typeof value !== "object" || value === null || value instanceof Decimal) return value;
  return value instanceof Date ? storedDate(value.getTime(), kindOfDate(value), nanosOf(value)) : copyOf(value);
}
