import type { AnyAggregator } from "../aggregator.ts";

/** What an `add` keeps of the numbers that it gets, where that is not just their sum or their count. */
export type Keeps = "sum and count" | "least" | "greatest";

export function keepsOf({ add }: AnyAggregator): Keeps | undefined {
  return (add as { fanfoldKeeps?: Keeps }).fanfoldKeeps;
}

/** The engine folds numbers faster by itself, and a job's bundle can only tell it how. */
export function keeping<Add extends object>(fanfoldKeeps: Keeps, add: Add): Add {
  return Object.assign(add, { fanfoldKeeps });
}
