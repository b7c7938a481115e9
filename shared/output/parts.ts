import { tmpdir } from "node:os";
import { checkFormat } from "../api/format-options.ts";
import type { Format } from "../api/formats.ts";
import type { Store } from "../store/store.ts";
import { CsvLines } from "./csv-lines.ts";
import { FileSink } from "./file-sink.ts";
import { FolderSink } from "./folder-sink.ts";
import { JSON_LINES, type LineFormat, TEXT_LINES } from "./line-format.ts";
import { PartFile } from "./part-file.ts";
import type { Sink } from "./sink.ts";

/** The sink for one task's output: `name` with the format's extension, in `output` or in each `folder` below it. */
export async function openParts(
  store: Store,
  output: string,
  name: string,
  format: Format,
  count: (counter: "escapedFormulas") => void,
  tempDir: string = tmpdir(),
): Promise<Sink> {
  checkFormat(format, "output");
  const { gzip = false, folder } = format.options;
  const lines = lineFormat(format, () => count("escapedFormulas"));
  const open = (prefix: string): PartFile => {
    const file = `${prefix}${name}${lines.extension}${gzip ? ".gz" : ""}`;
    return new PartFile(file, store.stage(`${output}/${file}`), gzip);
  };
  return folder
    ? new FolderSink(lines, folder as (record: unknown) => unknown, open, tempDir)
    : new FileSink(lines, open(""));
}

function lineFormat(format: Format, onFormula: () => void): LineFormat {
  if (format.kind === "csv") return new CsvLines(format.options, onFormula);
  return format.kind === "jsonl" ? JSON_LINES : TEXT_LINES;
}
