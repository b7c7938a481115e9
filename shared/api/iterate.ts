import { type From, from, type Job, type Loop } from "./job.ts";
import type { Key } from "./key.ts";

export interface IterateOptions<State, Output> extends Pick<Loop, "until" | "max"> {
  /** The job whose records the first round reads. */
  readonly start: Job<State>;
  /** Defines the job of every round. `previous` holds the last round's records, and goes wherever `from()` goes. */
  readonly step: (previous: From<NoInfer<State>>) => Job<Output>;
}

/** Runs a job again and again on its own records. The result is the last round's, in the step's output format. */
export function iterate<State, Output extends State>({
  start,
  step,
  ...ending
}: IterateOptions<State, Output>): Job<Output> {
  const previous = from(start);
  const round = step(previous);
  // No round knows that it is the last, so a stage of its own writes the output.
  return {
    input: from(round),
    loop: { ...ending, previous },
    map: (record, emit): void => emit(record as Key, null),
    reducers: 0,
    output: round?.output,
    settings: round?.settings,
  };
}
