import type { Step } from "../../api/datasets/steps.ts";
import { inputsOfStep } from "../../api/datasets/steps.ts";
import type { Emit, From, Input, Job, Join } from "../../api/job.ts";
import { isRows } from "../../api/job.ts";
import type { Key } from "../../api/key.ts";
import { describeKey } from "../../shuffle/codec/key-reader.ts";
import type { JoinTally, TypedKey } from "./join-plan.ts";
import { packingOf } from "./packed-rows.ts";

/** Whether some of an input's records come from CSV, be it through other jobs. CSV has no null but the empty cell. */
export function comesFromCsv(input: Input = {}): boolean {
  if (input.kind === "job") {
    const { job } = input as From;
    return isRows(job) ? stepComesFromCsv(job.step as Step) : comesFromCsv(job.input);
  }
  if (input.kind === "join") return comesFromCsv((input as Join).sides);
  return typeof input.kind === "string" ? input.kind === "csv" : Object.values(input).some(comesFromCsv);
}

export function stepComesFromCsv(step: Step): boolean {
  if (step.kind === "read") return comesFromCsv(step.format);
  return step.kind === "records" ? comesFromCsv(step.from) : inputsOfStep(step).some(stepComesFromCsv);
}

export function matchesNothing(key: unknown, isFromCsv: boolean): boolean {
  if (typeof key === "string") return isFromCsv && key === "";
  return (
    key === null || key === undefined || (Array.isArray(key) && key.some((part) => matchesNothing(part, isFromCsv)))
  );
}

/** What one task counts of a join. It sees to it that all keys have one type, since 7 would not match "7". */
export class JoinCounter {
  // V8 copies a literal when it is first changed, and drops the optimised code that has tried to.
  readonly records = Array.of(0, 0) as [number, number];
  readonly matched = Array.of(0, 0) as [number, number];
  /** Any key for which `typeof` gives this needs no check. */
  plainType = "";
  private key: TypedKey | undefined;
  /** The types of its elements, once a tuple has been checked. They spare making a type's name for each record. */
  private parts: string[] | undefined;

  /** `earlier` is a key that the join's first stage has met. */
  constructor(earlier?: TypedKey) {
    this.key = earlier;
  }

  /** Takes a valid key that has no null. */
  checkType(key: unknown, side: string): void {
    const { parts } = this;
    if (parts && Array.isArray(key) && key.length === parts.length && areOf(key, parts)) return;
    const type = typeOf(key);
    this.key ??= { side, type, text: describeKey(key) };
    if (type !== this.key.type) throw new Error(twoTypes(this.key, { side, type, text: describeKey(key) }));
    if (Array.isArray(key)) this.parts = key.map(typeOf);
    else if (typeof key !== "object") this.plainType = typeof key;
  }

  tally(): JoinTally {
    return { records: this.records, matched: this.matched, key: this.key };
  }
}

function areOf(key: readonly unknown[], types: readonly string[]): boolean {
  for (let at = 0; at < key.length; at++) if (typeOf(key[at]) !== types[at]) return false;
  return true;
}

/** Numbers, bigints and decimals are equal as keys if their values are, so they are one type. */
function typeOf(key: unknown): string {
  if (typeof key === "string") return "string";
  if (typeof key !== "object") return typeof key === "boolean" ? "boolean" : "number";
  if (Array.isArray(key)) return `[${key.map(typeOf).join(", ")}]`;
  return key instanceof Date ? "date" : "number";
}

export function twoTypes(one: TypedKey, other: TypedKey): string {
  const [first, second] = [one, other].map(({ side, type, text }) => `${side} has ${text}, of the type ${type}`);
  return (
    `The join has keys of two types, which never match: ${first}, and ${second}. ` +
    "Make both keys one type, as String(key) does, or give the columns one, as in csv({ columns: { id: Number } })."
  );
}

/** Puts a record of one side into the shuffle under its key, and counts it. */
export function keyerOf(
  { sides, on, keep = [] }: Join,
  name: string,
): (record: unknown, emit: Emit<Key, unknown>, counter: JoinCounter) => void {
  const at = Object.keys(sides).indexOf(name);
  const [keyOf, packing, isFromCsv, isKept] = [
    on[name]!,
    packingOf(sides[name]!),
    comesFromCsv(sides[name]!),
    keep.includes(name),
  ];
  // A kept record with no key goes under one that no record of the other side can have.
  const noKey = at === 0 ? null : [null];
  return (record, emit, counter) => {
    const given = keyOf(record);
    const hasKey = !matchesNothing(given, isFromCsv);
    const key = hasKey ? (given as Key) : noKey;
    if (hasKey || isKept) emit(key, packing ? packing.pack(record, key) : record);
    if (hasKey) counter.checkType(key, name);
    counter.records[at]!++;
  };
}

/** The job of a join's first stage. Its task gives it a `JoinCounter` for its state. */
export function keyingJob(join: Join, { settings }: Job): Job {
  const names = Object.keys(join.sides);
  const [first, second] = names.map((name) => keyerOf(join, name));
  return {
    input: join,
    map({ from, record }: { from: string; record: unknown }, emit, ctx): void {
      (from === names[0] ? first : second)!(record, emit, ctx.state as JoinCounter);
    },
    settings,
  };
}
