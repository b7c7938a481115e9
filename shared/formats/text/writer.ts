import { inspect } from "node:util";
import { fieldText } from "../json/json-text.ts";
import type { LineFormat } from "../parts/line-format.ts";
import type { OnWriteEvent } from "../writer.ts";
import { writeShortFields } from "./short-fields.ts";

export function textLines(onEvent: OnWriteEvent): LineFormat {
  return { extension: "", header: () => "", line: (record) => textLine(record, onEvent), writeShort: writeShortFields };
}

const SEPARATOR = /[\t\n\r]/;

function textLine(record: unknown, onEvent: OnWriteEvent): string {
  if (typeof record === "string") {
    if (record.includes("\n") || record.includes("\r")) onEvent("multilineTexts");
    return record;
  }
  if (!Array.isArray(record)) return fieldText(record, onEvent);
  let line = "";
  for (let at = 0; at < record.length; at++) {
    const field: unknown = record[at];
    if (typeof field === "string" && SEPARATOR.test(field)) {
      throw new Error(
        `the field ${inspect(field, { maxStringLength: 60 })} holds a tab or a line end, which would shift columns ` +
          "or rows, and text() escapes nothing. Set the job's output to csv() or jsonl().",
      );
    }
    const text = fieldText(field, onEvent);
    line = at === 0 ? text : `${line}\t${text}`;
  }
  return line;
}
