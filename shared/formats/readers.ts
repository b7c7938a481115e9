import { checkFormat } from "../api/format-options.ts";
import type { Format } from "../api/formats.ts";
import { filesReader } from "./files/reader.ts";
import { jsonLinesReader } from "./json/lines-reader.ts";
import type { Reader } from "./reader.ts";
import { DelimitedReader } from "./text/delimited-reader.ts";
import { multilineReader } from "./text/multiline-reader.ts";
import { textReader } from "./text/reader.ts";

/** Parsers are loaded on demand, so that a job pays at start-up only for the formats it uses. */
export async function readerFor(format: Format): Promise<Reader> {
  checkFormat(format, "input");
  switch (format.kind) {
    case "text": {
      const { delimiter, recordStart, encoding } = format.options;
      if (delimiter) return new DelimitedReader(delimiter, encoding);
      return recordStart ? multilineReader(recordStart, encoding) : textReader(format.options);
    }
    case "files":
      return filesReader;
    case "json":
      return (await import("./json/reader.ts")).jsonReader(format.options);
    case "jsonl":
      return jsonLinesReader(format.options);
    case "csv":
      return new (await import("./csv/reader.ts")).CsvReader(format.options);
    case "parquet":
      return (await import("./parquet/reader.ts")).parquetReader(format.options.columns);
  }
}
