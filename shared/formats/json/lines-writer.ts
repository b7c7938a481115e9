import type { LineFormat } from "../parts/line-format.ts";
import type { OnWriteEvent } from "../writer.ts";
import { jsonText } from "./json-text.ts";

export function jsonLines(onEvent: OnWriteEvent): LineFormat {
  return { extension: ".jsonl", header: () => "", line: (record) => jsonText(record, onEvent) };
}
