import { type Format, text } from "../api/formats.ts";
import type { From, Input, Job } from "../api/job.ts";
import { validateJob } from "../api/validate-job.ts";
import { UsageError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Reader } from "../formats/reader.ts";
import { readerFor } from "../formats/readers.ts";
import { stageFileReader } from "../formats/stage/reader.ts";

/** The jobs of a chain, first to last. Most chains are one job long. */
export function stagesOf(last: unknown): Job[] {
  const stages = [validateJob(last)];
  for (let input = stages[0]?.input; isFrom(input); input = stages[0]?.input) {
    if (stages.unshift(validateJob(input.job)) > LIMITS.stages) {
      throw new UsageError(`The chain has more than the limit of ${LIMITS.stages} jobs. Make two runs of it.`);
    }
  }
  return stages;
}

/** The formats of a job's inputs, by name. A job with one input has it under the empty name. */
export function inputFormats({ input = text() }: Job): Map<string, Format> {
  if (isFrom(input)) return new Map();
  return new Map(typeof input.kind === "string" ? [["", input as Format]] : Object.entries(input));
}

/** The readers of a job's inputs, under the names that `inputFormats` gives. */
export async function inputReaders(job: Job): Promise<Map<string, Reader>> {
  if (isFrom(job.input)) return new Map([["", stageFileReader]]);
  const readers = new Map<string, Reader>();
  for (const [name, format] of inputFormats(job)) readers.set(name, await readerFor(format));
  return readers;
}

function isFrom(input: Input | undefined): input is From {
  return input?.kind === "job";
}
