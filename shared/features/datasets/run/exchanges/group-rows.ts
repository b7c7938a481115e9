import type { StepOf } from "../../../../api/datasets/steps.ts";
import type { Key } from "../../../../api/key.ts";
import { Span, sameBytes } from "../../../../shuffle/codec/bytes.ts";
import { readKey, readScalar } from "../../../../shuffle/codec/key-reader.ts";
import { withKeyTypes } from "../../../../shuffle/codec/key-types.ts";
import type { ReduceInput } from "../../../../shuffle/read/reduce-input.ts";
import type { Exchange } from "../../planning/stages.ts";
import { countsValues } from "../../planning/stages.ts";
import type { StepRun } from "../step-run.ts";
import { NO_ROW } from "../step-run.ts";
import { resultCode } from "../steps/aggregation.ts";
import { MappedGroups } from "../steps/mapped-groups.ts";
import { fieldsOf, mergeCode } from "./group-states.ts";
import { Packing } from "./packing.ts";
import { elementNames, orderOf } from "./sort-keys.ts";

/**
 * Statements that put the next row of a shuffle in `made`, or return "ended". They see a window as `input`, and its
 * groups as `groups`.
 */
export function groupRowCode(run: StepRun, exchange: Exchange): string {
  const { to, role } = exchange;
  const { write } = run.code;
  if (to.kind === "aggregate") return role === "states" && countsValues(to) ? countedStates(run, to) : results(run, to);
  const packing = new Packing(run.code, exchange);
  if (to.kind === "mapGroups") {
    const unpack = run.code.compile<MappedGroups["unpack"]>(`(span) => ${packing.decode("span")}`);
    return write`made = ${new MappedGroups(run, to, unpack)}.next(input); if (made === ${NO_ROW}) return "ended";`;
  }
  const left = Float64Array.of(to.kind === "limit" ? to.count : Number.POSITIVE_INFINITY);
  const step =
    to.kind === "distinct"
      ? "input.nextGroup() && groups.nextRecord()"
      : write`${left}[0] > 0 && input.nextRecord() && ${left}[0]--`;
  return `if (!(${step})) return "ended";
    const span = groups.atValue();
    let key;
    made = ${packing.decode("span", elementNames([], orderOf(to)), "(key ??= groups.recordKey())")};`;
}

/** For the messages of the steps that follow. */
export function groupOf({ groups }: ReduceInput): { readonly key: unknown } {
  return {
    get key(): Key {
      return groups.freshKey();
    },
  };
}

function results(run: StepRun, step: StepOf<"aggregate">): string {
  const { write } = run.code;
  const fields = fieldsOf(run.facts, step);
  const element = (at: number): string => (step.names.length === 1 ? "key" : `key[${at}]`);
  const result = `const key = groups.key(); ${mergeCode(run.code, fields)} made = ${resultCode(run, step, element, (at) => `s${at}`)};`;
  if (step.names.length > 0) return `if (!input.nextGroup()) return "ended"; ${result}`;
  // The one group of an aggregate with no key is never divided or handed over.
  const empty = resultCode(run, step, element, (at) => write`${fields[at]!.aggregator}.start()`);
  return write`const isOwed = ${Int32Array.of(1)}[0]-- > 0;
    if (input.nextGroup()) { ${result} } else if (isOwed) made = ${empty}; else return "ended";`;
}

/** For each key, its states so far, with the number of different values that lie in this window. */
function countedStates(run: StepRun, step: StepOf<"aggregate">): string {
  const { write } = run.code;
  const fields = fieldsOf(run.facts, step);
  const runs = new KeyRuns(step.names.length);
  return write`if (!${runs}.next(input)) return "ended";
    let states = [${fields.map(({ aggregator }) => write`${aggregator}.start()`).join()}];
    do {
      if (${runs}.field >= 0) states[${runs}.field]++;
      else { ${mergeCode(run.code, fields)} states = [${fields.map((_, at) => `s${at}`).join()}]; }
    } while (${runs}.nextOfKey(input));
    made = [${runs}.key${step.names.length === 1 ? "[0]" : ""}, states];`;
}

/** Steps through the groups whose keys begin with the same `width` elements. */
class KeyRuns {
  key: Key = [];
  /** The next element of the current group's key. */
  field = -1;
  private readonly width: number;
  private readonly encoded = Span.allocate(256);
  private isAtGroup = false;

  constructor(width: number) {
    this.width = width;
  }

  next(input: ReduceInput): boolean {
    if (!this.isAtGroup && !input.nextGroup()) return false;
    const { encodedKey, types } = input.groups;
    encodedKey.at = 0;
    this.key = withKeyTypes(readKey(encodedKey, this.width), types);
    this.encoded.at = 0;
    this.encoded.append(encodedKey, 0, encodedKey.at);
    this.field = readScalar(encodedKey) as number;
    return true;
  }

  nextOfKey(input: ReduceInput): boolean {
    this.isAtGroup = input.nextGroup();
    const { encodedKey, keyBytes } = input.groups;
    const size = this.encoded.at;
    if (!this.isAtGroup || keyBytes < size || !sameBytes(encodedKey, 0, this.encoded, size)) return false;
    encodedKey.at = size;
    this.field = readScalar(encodedKey) as number;
    return true;
  }
}
