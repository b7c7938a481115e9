import { tmpdir } from "node:os";
import { checkFormat } from "../api/format-options.ts";
import type { Format } from "../api/formats.ts";
import type { Store } from "../store/store.ts";
import { CsvLines } from "./csv/writer.ts";
import { jsonLines } from "./json/lines-writer.ts";
import { FolderParts } from "./parts/folder-parts.ts";
import type { LineFormat } from "./parts/line-format.ts";
import { PartFile } from "./parts/part-file.ts";
import { SinglePart } from "./parts/single-part.ts";
import { textLines } from "./text/writer.ts";
import type { OnWriteEvent, RecordWriter } from "./writer.ts";

/** The sink for one task's output: `name` with the format's extension, in `output` or in each `folder` below it. */
export async function openParts(
  store: Pick<Store, "stage">,
  output: string,
  name: string,
  format: Format,
  onEvent: OnWriteEvent,
  tempDir: string = tmpdir(),
): Promise<RecordWriter> {
  checkFormat(format, "output");
  const { gzip = false, folder } = format.options;
  const lines = lineFormat(format, onEvent);
  const open = (prefix: string): PartFile => {
    const file = `${prefix}${name}${lines.extension}${gzip ? ".gz" : ""}`;
    return new PartFile(file, store.stage(`${output}/${file}`), gzip);
  };
  return folder
    ? new FolderParts(lines, folder as (record: unknown) => unknown, open, tempDir)
    : new SinglePart(lines, open(""), tempDir);
}

function lineFormat(format: Format, onEvent: OnWriteEvent): LineFormat {
  if (format.kind === "csv") return new CsvLines(format.options, onEvent);
  return format.kind === "jsonl" ? jsonLines(onEvent) : textLines(onEvent);
}
