import { tmpdir } from "node:os";
import { checkFormat } from "../api/format-options.ts";
import type { Format } from "../api/formats.ts";
import { KB } from "../api/limits.ts";
import type { Store } from "../store/store.ts";
import { CsvLines } from "./csv-lines.ts";
import { FolderSink } from "./folder-sink.ts";
import { JSON_LINES, type LineFormat, TEXT_LINES } from "./line-format.ts";
import { PartFile } from "./part-file.ts";
import type { Sink, StagedFile } from "./sink.ts";

/** Small enough that the lines waiting for a flush die young. */
const FLUSH_CHARS = 256 * KB;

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

class FileSink implements Sink {
  full = false;
  private readonly lines: LineFormat;
  private readonly file: PartFile;
  private text = "";
  private records = 0;

  constructor(lines: LineFormat, file: PartFile) {
    this.lines = lines;
    this.file = file;
  }

  write(record: unknown): void {
    const line = this.lines.line(record);
    if (this.records++ === 0) this.text = this.lines.header();
    this.text += `${line}\n`;
    this.full = this.text.length >= FLUSH_CHARS;
  }

  flush(): Promise<void> {
    const bytes = Buffer.from(this.text);
    this.text = "";
    this.full = false;
    return this.file.write(bytes);
  }

  async finish(): Promise<StagedFile[]> {
    if (this.records === 0) this.text = this.lines.header();
    await this.flush();
    return [await this.file.finish(this.records)];
  }

  abort(): Promise<void> {
    return this.file.abort();
  }
}
