import type { Job, Join, NamedInputs } from "../api/job.ts";
import { validateJob } from "../api/validate-job.ts";
import { UsageError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Link, Links } from "../ledger/links.ts";
import { inputsOf } from "./inputs.ts";
import { joinOf, keyingJob } from "./join-keys.ts";

export { inputFormats, inputReaders } from "./inputs.ts";

export interface Stage extends Links {
  readonly job: Job;
  /** Set in the first stage of a join, whose job is the engine's own. */
  readonly keysFor?: Join;
  /** Whether its records are the run's result, so that the request's `reducers` are meant for it. */
  readonly isResult: boolean;
  /** What the job of the stage that is the result sets as its `reducers`. */
  readonly resultReducers?: number;
}

/** The stages of a run, each after all that it reads. A job that several others read is one stage. */
export function graphOf(last: unknown): Stage[] {
  const builder = new GraphBuilder();
  const result = builder.add(last);
  const resultReducers = builder.stages[result]?.job.reducers;
  return builder.stages.map((stage, index) => ({ ...stage, isResult: index === result, resultReducers }));
}

/** The job of each stage. Most runs have one. */
export function stagesOf(last: unknown): Job[] {
  return graphOf(last).map(({ job }) => job);
}

class GraphBuilder {
  readonly stages: Omit<Stage, "isResult">[] = [];
  private readonly numbers = new Map<unknown, number>();
  private jobs = 0;

  /** Gives the number of the stage that yields a job's records. */
  add(given: unknown): number {
    const known = this.numbers.get(given);
    if (known !== undefined) return known;
    if (++this.jobs > LIMITS.stages) {
      throw new UsageError(`The pipeline has more than the limit of ${LIMITS.stages} jobs. Make two runs of it.`);
    }
    const job = validateJob(given);
    const twice = Object.keys(job.side ?? {}).find((name) => Object.hasOwn(inputsOf(job), name));
    if (twice) throw new UsageError(`The job has both an input and a side input named "${twice}". Rename one.`);
    const join = joinOf(job);
    const inputs = this.link(inputsOf(job));
    const sides = this.link(job.side);
    const keys = join && this.stages.push({ job: keyingJob(join, job), keysFor: join, inputs, sides: [] }) - 1;
    const number = this.stages.push({ job, inputs: join ? [] : inputs, sides, keys }) - 1;
    this.numbers.set(job, number);
    return number;
  }

  private link(inputs: NamedInputs = {}): Link[] {
    return Object.entries(inputs).flatMap(([name, input]) => {
      if (input.kind !== "job") return [];
      if (!input.job) throw new UsageError(`from() was given ${input.job}. Give it a job that is defined above it.`);
      return { name, stage: this.add(input.job) };
    });
  }
}
