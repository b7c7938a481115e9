import { type Format, text } from "../api/formats.ts";
import type { From, Job, NamedInputs } from "../api/job.ts";
import type { Reader } from "../formats/reader.ts";
import { readerFor } from "../formats/readers.ts";
import { stageFileReader } from "../formats/stage/reader.ts";
import { joinOf } from "./join-keys.ts";

/** A job with one input has it under the empty name. Those of a join are its sides. */
export function inputsOf(job: Job): NamedInputs {
  const input = joinOf(job)?.sides ?? job.input ?? text();
  return typeof input.kind === "string" ? { "": input as Format | From } : (input as NamedInputs);
}

/** Those of some inputs that are read from the run's files. */
export function formatsIn(inputs: NamedInputs = {}): Map<string, Format> {
  return new Map(Object.entries(inputs).filter((entry): entry is [string, Format] => entry[1].kind !== "job"));
}

export function inputFormats(job: Job): Map<string, Format> {
  return formatsIn(inputsOf(job));
}

export async function readerOf(input: Format | From): Promise<Reader> {
  return input.kind === "job" ? stageFileReader : readerFor(input);
}

/** The readers of all of a job's inputs, by name. */
export async function inputReaders(job: Job): Promise<Map<string, Reader>> {
  const readers = new Map<string, Reader>();
  for (const [name, input] of Object.entries(inputsOf(job))) readers.set(name, await readerOf(input));
  return readers;
}
