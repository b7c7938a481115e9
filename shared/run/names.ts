import { randomBytes } from "node:crypto";
import type { Phase } from "./task-spec.ts";

function padded(index: number, digits = 5): string {
  return String(index).padStart(digits, "0");
}

/** Ids sort in input order. The tasks that take over the rest of a split are its `_001`, `_002` and so on. */
export function taskId(stage: number, phase: Phase, index: number, handOvers = 0): string {
  return `stage-${stage}/${phase}-${padded(index)}${handOvers > 0 ? `_${padded(handOvers, 3)}` : ""}`;
}

/** Unique, and it tells when the attempt began. */
export function newAttemptId(): string {
  return `${Date.now()}-${randomBytes(4).toString("hex")}`;
}

/** `map-00012.<attempt>`: a name that no other attempt writes. */
export function dataName(task: string, attempt: string): string {
  return `${task.slice(task.indexOf("/") + 1)}.${attempt}`;
}

/** `part-r-00003` for `stage-0/reduce-00003`. */
export function partName(task: string): string {
  return task.replace(/^.*\/(.)[a-z]+-/, "part-$1-");
}

/** The folder of the shuffle objects that hold a partition: its own, or one that it shares with its neighbours. */
export function partitionFolder(partition: number, groupSize: number, reducers: number): string {
  const first = partition - (partition % groupSize);
  const last = Math.min(first + groupSize, reducers) - 1;
  return `partition-${padded(first)}${last > first ? `-${padded(last)}` : ""}`;
}
