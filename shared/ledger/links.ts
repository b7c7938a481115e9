/** One stage's reading of another's records. */
export interface Link {
  /** The input or side input that they are; empty if the job has one input. */
  readonly name: string;
  readonly stage: number;
}

/** Where a stage stands in the graph of a run. It reads only stages with lower numbers. */
export interface Links {
  readonly inputs: readonly Link[];
  readonly sides: readonly Link[];
  /** If it reads a join: the stage that reads the sides, and sorts them by key. */
  readonly keys?: number;
}

/** In a chain, each stage reads the one before it and nothing else. */
export function isChain(stages: readonly Links[]): boolean {
  return stages.every(
    ({ inputs, sides }, index) =>
      index === 0 || (sides.length === 0 && inputs[0]?.name === "" && inputs[0].stage === index - 1),
  );
}

export function linksOf({ inputs, sides, keys }: Links): Links {
  return { inputs, sides, keys };
}
