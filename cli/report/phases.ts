import type { Summary, TaskSummary } from "../../shared/ledger/summary.ts";
import type { Phase } from "../../shared/ledger/task-id.ts";

/** The tasks of one phase of one stage. */
export interface PhaseTimes {
  /** Such as `map`, or in a chain `map 2`. */
  readonly name: string;
  readonly phase: Phase;
  readonly tasks: readonly TaskSummary[];
  readonly seconds: number;
  readonly median: number;
  readonly slowest: TaskSummary;
}

export function secondsOf({ start, end }: TaskSummary): number {
  return end - start;
}

export function retriesOf(tasks: readonly TaskSummary[]): number {
  return tasks.reduce((total, task) => total + task.otherAttempts.length, 0);
}

/** As much of a summary as a run that failed has too. */
export type RunTimes = Pick<Summary, "tasks" | "seconds"> & { readonly stages: { readonly length: number } };

export function phasesOf({ tasks, stages }: RunTimes): PhaseTimes[] {
  const groups = new Map<string, TaskSummary[]>();
  for (const task of tasks) {
    const name = stages.length > 1 ? `${task.phase} ${task.stage + 1}` : task.phase;
    if (!groups.get(name)?.push(task)) groups.set(name, [task]);
  }
  return [...groups].map(([name, group]): PhaseTimes => {
    const byTime = group.toSorted((a, b) => secondsOf(a) - secondsOf(b));
    const slowest = byTime.at(-1) as TaskSummary;
    const seconds = Math.max(...group.map(({ end }) => end)) - Math.min(...group.map(({ start }) => start));
    const median = secondsOf(byTime[(byTime.length - 1) >> 1] as TaskSummary);
    return { name, phase: slowest.phase, tasks: group, seconds, median, slowest };
  });
}
