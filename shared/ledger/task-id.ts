export type Phase = "scan" | "sample" | "map" | "reduce";

export interface TaskId {
  readonly stage: number;
  readonly phase: Phase;
  /** The number of its split or partition. */
  readonly index: number;
  /** How many tasks before it have worked on the same split, and handed the rest over. */
  readonly handOvers: number;
}

const PHASES: readonly Phase[] = ["scan", "sample", "map", "reduce"];

export function taskId(stage: number, phase: Phase, index: number, handOvers = 0): TaskId {
  return { stage, phase, index, handOvers };
}

/** The order in which tasks run, and in which their records follow one another. */
export function compareTasks(a: TaskId, b: TaskId): number {
  const phases = PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase);
  return a.stage - b.stage || phases || a.index - b.index || a.handOvers - b.handOvers;
}
