import type { Job } from "../api/job.ts";
import { GraphBuilder, type GraphStage } from "./graph-builder.ts";

export { inputFormats, inputReaders } from "./inputs.ts";

export interface Stage extends GraphStage {
  /** Whether its records are the run's result, so that the request's `reducers` are meant for it. */
  readonly isResult: boolean;
  /** What the job of the stage that is the result sets as its `reducers`. */
  readonly resultReducers?: number;
}

/** The stages of a run, each after all that it reads. A job that several others read is one stage. */
export function graphOf(last: unknown): Stage[] {
  const builder = new GraphBuilder();
  const result = builder.add(last);
  const { stages } = builder;
  // Other jobs read a loop's step directly. Only a run that ends in a loop needs the job that writes its output.
  if (stages[result]?.loop) stages.push({ job: last as Job, inputs: [{ name: "", stage: result }], sides: [] });
  const resultReducers = stages[result]?.job.reducers;
  return stages.map((stage, index) => ({ ...stage, isResult: index === result, resultReducers }));
}

/** The job of each stage. Most runs have one. */
export function stagesOf(last: unknown): Job[] {
  return graphOf(last).map(({ job }) => job);
}
