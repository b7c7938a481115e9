import { text } from "../../api/formats.ts";
import type { Job } from "../../api/job.ts";
import type { Link } from "../../ledger/links.ts";
import { inputsOf } from "../../planner/inputs.ts";
import type { Stage } from "../../planner/stages.ts";
import { type Dataset, type HeldRecord, holdAll } from "../memory/dataset.ts";

/** A job that reads no other, with all its input. */
export interface StageAlone {
  readonly job: Job;
  readonly dataset: Dataset;
}

/** Takes one stage out of its graph. `outputs` are what the stages before it yielded. */
export function stageAlone(
  { job, inputs, sides }: Stage,
  index: number,
  dataset: Dataset,
  outputs: readonly (readonly unknown[])[],
): StageAlone {
  const hold = ({ name, stage }: Link): HeldRecord[] =>
    holdAll(outputs[stage]!, `the output of stage ${stage + 1}`, name);
  const own = dataset.records.filter(({ stage = 0 }) => stage === index).map((record) => ({ ...record, stage: 0 }));
  const all = [...own, ...inputs.flatMap(hold)];
  const inOrder = (): HeldRecord[] =>
    Object.keys(inputsOf(job)).flatMap((name) => all.filter(({ input }) => input === name));
  // Records that are held are not read again, so any format will do.
  const side = job.side && { ...job.side, ...Object.fromEntries(sides.map(({ name }) => [name, text()])) };
  return {
    job: { ...job, input: undefined, side },
    dataset: {
      records: inputs.length > 0 ? inOrder() : own,
      side: { ...dataset.side, ...Object.fromEntries(sides.map(({ name, stage }) => [name, outputs[stage]!])) },
    },
  };
}
