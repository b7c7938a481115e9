import { inspect } from "node:util";
import { fieldText, jsonText } from "./values.ts";

/** How one task's records become lines. */
export interface LineFormat {
  readonly extension: string;
  /** What each file begins with, line end included. It may depend on the first record. */
  header(): string;
  /** Without its line end. */
  line(record: unknown): string;
}

export const JSON_LINES: LineFormat = { extension: ".jsonl", header: (): string => "", line: jsonText };
export const TEXT_LINES: LineFormat = { extension: "", header: (): string => "", line: textLine };

const SEPARATOR = /[\t\n\r]/;

function textLine(record: unknown): string {
  if (typeof record === "string") return record;
  if (!Array.isArray(record)) return fieldText(record);
  let line = "";
  for (let at = 0; at < record.length; at++) {
    const field: unknown = record[at];
    if (typeof field === "string" && SEPARATOR.test(field)) {
      throw new Error(
        `the field ${inspect(field, { maxStringLength: 60 })} holds a tab or a line end, which would shift columns ` +
          "or rows, and text() escapes nothing. Set the job's output to csv() or jsonl().",
      );
    }
    line = at === 0 ? fieldText(field) : `${line}\t${fieldText(field)}`;
  }
  return line;
}
