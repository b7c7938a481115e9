import { isDeepStrictEqual } from "node:util";
import { decimal } from "../../../api/column-types.ts";
import type { AggregateField, Step, StepOf } from "../../../api/datasets/steps.ts";
import { inputsOfStep } from "../../../api/datasets/steps.ts";
import type { StoredColumns, StoredType } from "../../../formats/columns/stored-types.ts";
import { storedType } from "../../../formats/columns/stored-types.ts";
import type { Literal } from "./function-use.ts";
import { namesIn } from "./needs.ts";
import type { StepGraph } from "./step-graph.ts";
import { StepMistake } from "./step-text.ts";

/** What can be told of a step's rows before the run. No answer rests on what is not `sure`. */
export interface Shape {
  readonly fields: ReadonlyMap<string, FieldShape>;
  /** Rows may have other fields too; or they have just these, going by some files; or they surely have. */
  readonly names: "some" | "sampled" | "sure";
  /** Only an output that has a schema of its own has them. */
  readonly rules?: SchemaRules;
}

export interface SchemaRules {
  /** The types that columns take if their values fit. Their names count in any case. */
  readonly hints: StoredColumns;
  /** Whether a column that has no type and no value is left out. */
  readonly waitsForValues: boolean;
  /** The columns as they are to be written. Throws a plain `Error` if the output cannot take them. */
  fit(own: StoredColumns): StoredColumns;
}

export interface FieldShape {
  /** That of the stored column which it is, or once was. */
  readonly type?: StoredType;
  /** Whether every value is known to fit that type. */
  readonly isSure?: boolean;
}

const UNKNOWN: Shape = { fields: new Map(), names: "some" };
const CERTAINTY: readonly Shape["names"][] = ["some", "sampled", "sure"];

/** The shape of every step. Throws for a field that a step names and its rows cannot have. */
export function shapesOf(pipeline: StepGraph, ofRead: (step: StepOf<"read">) => Shape | undefined): Map<Step, Shape> {
  const shapes = new Map<Step, Shape>();
  for (const step of pipeline.steps) {
    const [input = UNKNOWN, other = UNKNOWN] = inputsOfStep(step).map((each) => shapes.get(each)!);
    for (const [at, names] of namesIn(step).entries()) refuseMissing(step, names, [input, other][at]!);
    shapes.set(step, step.kind === "read" ? (ofRead(step) ?? UNKNOWN) : shapeOf(pipeline, step, input, other));
  }
  return shapes;
}

function shapeOf(pipeline: StepGraph, step: Step, input: Shape, other: Shape): Shape {
  const picked = (names: readonly string[]): [string, FieldShape][] =>
    // A field that a row lacks is taken as null.
    names.map((name) => [
      name,
      input.names === "sure" ? (input.fields.get(name) ?? {}) : nullable(input.fields.get(name)),
    ]);
  switch (step.kind) {
    case "filter":
      return pipeline.useOf(step.f).changes ? doubted(input) : input;
    case "map":
    case "derive": {
      const [literal, ...others] = pipeline.useOf(step.f).results ?? [];
      if (!literal || others.length > 0) return doubted(input);
      return withLiteral(input, step.kind === "derive" ? { ...literal, spreads: true } : literal);
    }
    case "flatMap":
    case "mapAsync":
    case "mapBatches":
      return doubted(input);
    case "mapGroups": {
      const [literal, ...others] = pipeline.useOf(step.f, "group").results ?? [];
      if (!literal || literal.spreads || others.length > 0) return doubted(input);
      return doubted({
        ...input,
        fields: new Map(literal.fields.map(([name]) => [name, input.fields.get(name) ?? {}])),
      });
    }
    case "select":
      return { fields: new Map(picked(step.names)), names: "sure" };
    case "aggregate": {
      const results = step.fields.map(([name, field]): [string, FieldShape] => [name, resultShape(field, input)]);
      return { fields: new Map([...picked(step.names), ...results]), names: "sure" };
    }
    case "join":
      return joinedShape(step, input, other);
    case "union":
      return unitedShape(input, other);
    case "records":
      return UNKNOWN;
    default:
      return input;
  }
}

/** The types stay as candidates, which an output takes if all values fit them. */
function doubted({ fields }: Shape): Shape {
  return { fields: new Map([...fields].map(([name, { type }]) => [name, { type }])), names: "some" };
}

function nullable({ type, isSure }: FieldShape = {}): FieldShape {
  return { type: type && { ...type, optional: true }, isSure };
}

function withLiteral(input: Shape, { spreads, fields }: Literal): Shape {
  const own = fields.map(([name, from]): [string, FieldShape] => [
    name,
    (from !== undefined && input.fields.get(from)) || {},
  ]);
  return spreads ? { ...input, fields: new Map([...input.fields, ...own]) } : { fields: new Map(own), names: "sure" };
}

function resultShape({ kind, of }: AggregateField, input: Shape): FieldShape {
  if (kind === "count" || kind === "distinct") return { type: { kind: "BigInt" }, isSure: true };
  const { type, isSure } = (typeof of === "string" && input.fields.get(of)) || {};
  if (kind === "min" || kind === "max") return nullable({ type, isSure });
  if (kind !== "sum" || !type) return {};
  if (type.kind === "decimal") return nullable({ type: storedType(decimal(38, type.scale)), isSure });
  return type.kind === "integer" || type.kind === "BigInt" ? nullable({ type: { kind: "BigInt" } }) : {};
}

function joinedShape(step: StepOf<"join">, input: Shape, other: Shape): Shape {
  if (step.how === "semiJoin" || step.how === "antiJoin") return input;
  const fields = new Map(
    [...input.fields].map(([name, field]) => [name, step.how === "fullJoin" ? nullable(field) : field]),
  );
  const spared = sparedKeys(step);
  for (const [name, field] of other.fields) {
    const isKey = spared.includes(name);
    if (!fields.has(name))
      fields.set(name, step.how === "leftJoin" || step.how === "fullJoin" ? nullable(field) : field);
    else if (isKey && step.how === "fullJoin") fields.set(name, { type: fields.get(name)!.type });
    else if (!isKey && input.names !== "some" && other.names !== "some") throw new StepMistake(step, bothHave(name));
  }
  return { fields, names: leastOf(input, other) };
}

/**
 * The fields that both sides may have, of which a joined row keeps this side's. The other's key only repeats a field of
 * this side, but in a full join it may be all there is.
 */
export function sparedKeys({ how, on }: StepOf<"join">): string[] {
  return on.flatMap(([mine, theirs]) => (mine === theirs || how !== "fullJoin" ? theirs : []));
}

export function bothHave(name: string): string {
  return `both sides have the field "${name}". Leave it out of one with select(), or give it another name with map().`;
}

function unitedShape(input: Shape, other: Shape): Shape {
  const fields = new Map([...other.fields, ...input.fields]);
  const names = [...new Set([...input.fields.keys(), ...other.fields.keys()])];
  const fieldOf = (name: string): [string, FieldShape] => {
    const isAlike = isDeepStrictEqual(input.fields.get(name), other.fields.get(name));
    return [name, isAlike ? fields.get(name)! : { type: fields.get(name)!.type }];
  };
  const isOneShape = input.fields.size === names.length && other.fields.size === names.length;
  const least = leastOf(input, other);
  return { fields: new Map(names.map(fieldOf)), names: least === "sure" && !isOneShape ? "sampled" : least };
}

function leastOf(a: Shape, b: Shape): Shape["names"] {
  return CERTAINTY[Math.min(CERTAINTY.indexOf(a.names), CERTAINTY.indexOf(b.names))]!;
}

function refuseMissing(step: Step, names: readonly string[], { fields, names: known }: Shape): void {
  const missing = known !== "some" && names.find((name) => !fields.has(name));
  if (typeof missing !== "string") return;
  throw new StepMistake(
    step,
    `there is no field "${missing}". The rows have ${[...fields.keys()].slice(0, 40).join(", ")}.`,
  );
}
