import { tmpdir } from "node:os";
import { checkFormat } from "../api/format-options.ts";
import type { Format } from "../api/formats.ts";
import type { Store } from "../store/store.ts";
import { CsvLines } from "./csv-lines.ts";
import { FileSink } from "./file-sink.ts";
import { FolderSink } from "./folder-sink.ts";
import { jsonLines, type LineFormat, textLines } from "./line-format.ts";
import { PartFile } from "./part-file.ts";
import type { OnWriteEvent, Sink } from "./sink.ts";

/** The sink for one task's output: `name` with the format's extension, in `output` or in each `folder` below it. */
export async function openParts(
  store: Pick<Store, "stage">,
  output: string,
  name: string,
  format: Format,
  onEvent: OnWriteEvent,
  tempDir: string = tmpdir(),
): Promise<Sink> {
  checkFormat(format, "output");
  const { gzip = false, folder } = format.options;
  const lines = lineFormat(format, onEvent);
  const open = (prefix: string): PartFile => {
    const file = `${prefix}${name}${lines.extension}${gzip ? ".gz" : ""}`;
    return new PartFile(file, store.stage(`${output}/${file}`), gzip);
  };
  return folder
    ? new FolderSink(lines, folder as (record: unknown) => unknown, open, tempDir)
    : new FileSink(lines, open(""), tempDir);
}

function lineFormat(format: Format, onEvent: OnWriteEvent): LineFormat {
  if (format.kind === "csv") return new CsvLines(format.options, onEvent);
  return format.kind === "jsonl" ? jsonLines(onEvent) : textLines(onEvent);
}
