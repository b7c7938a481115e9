import { inputsOfStep, type RowFunction, type Step } from "../../../api/datasets/steps.ts";
import type { Fields, FunctionUse } from "./function-use.ts";

interface Known {
  needOf(step: Step): Fields;
  useOf(f: object, takes?: "row" | "group"): FunctionUse;
}

export function union(...all: readonly (Iterable<string> | undefined)[]): Fields {
  return all.includes(undefined) ? undefined : new Set(all.flatMap((fields) => [...fields!]));
}

/** Whether a function may set its row aside, which is then saved whole. */
export function mayReject({ context }: FunctionUse): boolean {
  return context?.has("reject") ?? true;
}

/** For each of a step's inputs, the fields that it takes by name. */
export function namesIn(step: Step): (readonly string[])[] {
  if (step.kind === "join") return [step.on.map(([name]) => name), step.on.map(([, name]) => name)];
  const ordered = "order" in step ? step.order.map(([name]) => name) : [];
  const taken =
    step.kind === "aggregate" ? step.fields.flatMap(([, { of }]) => (typeof of === "string" ? of : [])) : [];
  return [[...("names" in step ? step.names : []), ...ordered, ...taken]];
}

/** The fields that a step, and those after it, use of the rows of one of its inputs. */
export function neededBy(known: Known, step: Step, input: Step): Fields {
  // What `select` names is needed only if a later step uses it.
  const named = step.kind === "select" ? [] : namesIn(step).filter((_, side) => input === inputsOfStep(step)[side]);
  return union(...named, neededPastKey(known, step, input));
}

/** Those that are still needed once a shuffle has made a key of the fields that the step names. */
export function neededPastKey(known: Known, step: Step, input: Step): Fields {
  const later = known.needOf(step);
  const readBy = (f: object, takes?: "group"): Fields =>
    mayReject(known.useOf(f, takes)) && !takes ? undefined : known.useOf(f, takes).fields;
  const usedFor = (of: string | RowFunction | undefined): Fields => {
    if (typeof of !== "function") return new Set(of === undefined ? [] : [of]);
    return known.useOf(of).spreads ? undefined : readBy(of);
  };
  const without = (names: readonly string[]): Fields =>
    later && new Set([...later].filter((name) => !names.includes(name)));
  switch (step.kind) {
    case "map":
      return union(readBy(step.f), known.useOf(step.f).spreads ? later : []);
    case "flatMap":
      return usedFor(step.f);
    case "filter":
      return union(readBy(step.f), later);
    case "derive":
      return union(readBy(step.f), without(namesGivenBy(known.useOf(step.f)) ?? []));
    case "select":
      return new Set(step.names.filter((name) => later?.has(name) ?? true));
    case "distinct":
      return step.names.length > 0 ? later : undefined;
    case "aggregate":
      return union(step.names, ...step.fields.map(([, { of }]) => usedFor(of)));
    case "mapGroups":
      return readBy(step.f, "group");
    case "join":
      return input === step.input || (step.how !== "semiJoin" && step.how !== "antiJoin") ? later : new Set();
    case "orderBy":
    case "union":
    case "limit":
      return later;
    default:
      return undefined;
  }
}

/** The names of the object that a function returns, if they are always the same. */
export function namesGivenBy({ results }: FunctionUse): string[] | undefined {
  return results?.length === 1 && !results[0]!.spreads ? results[0]!.fields.map(([name]) => name) : undefined;
}
