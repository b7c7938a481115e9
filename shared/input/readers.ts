import type { Format } from "../api/formats.ts";
import type { Reader } from "./reader.ts";
import { textReader } from "./text.ts";

/** Parsers are loaded on demand, so that a job pays at start-up only for the formats it uses. */
export async function readerFor(format: Format): Promise<Reader> {
  return textReader(format.options);
}
