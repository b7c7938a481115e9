import type { CsvOptions } from "../../api/formats.ts";
import { messageOf } from "../../base/errors.ts";
import { listColumns } from "../columns/cell-types.ts";
import { withoutCodecExtension } from "../compression/codecs.ts";
import type { Reader, RecordBatch } from "../reader.ts";
import type { Lines } from "../text/lines.ts";
import { textReader } from "../text/reader.ts";
import { JsonFields } from "./fields.ts";
import { parseExactly } from "./parse-exactly.ts";

const ONE_A_LINE =
  "jsonl() takes one whole value on each line. json() reads an array, and values that are back to back or pretty-printed.";

export function jsonLinesReader({ encoding, columns }: CsvOptions): Reader {
  return textReader({ encoding }, (path) => {
    const fields = columns && new JsonFields(listColumns(columns), path);
    return (lines) => new JsonRecords(lines, path, fields);
  });
}

/** One JSON value a line. Blank lines are no records. */
class JsonRecords implements RecordBatch {
  record: unknown;
  problem: string | undefined;
  private readonly lines: Lines;
  private readonly mayBeDocument: boolean;
  private readonly fields: JsonFields | undefined;

  constructor(lines: Lines, path: string, fields: JsonFields | undefined) {
    this.fields = fields;
    this.lines = lines;
    this.mayBeDocument = /\.json$/i.test(withoutCodecExtension(path));
  }

  next(): boolean {
    const { lines } = this;
    while (lines.next()) {
      const line = lines.record;
      this.record = line;
      this.problem = lines.problem;
      if (this.problem !== undefined) return true;
      if (line.trim() === "") continue;
      try {
        const value = parseExactly(line);
        if (this.mayBeDocument && isTable(value)) {
          this.problem = `the line is a whole array of records. ${ONE_A_LINE} If it is one record, name the file .jsonl.`;
        } else if (this.fields) {
          const selected = this.fields.select(value);
          if (typeof selected === "string") this.problem = selected;
          else this.record = selected;
        } else {
          this.record = value;
        }
      } catch (error) {
        this.problem = `the line is not JSON (${messageOf(error)}). ${ONE_A_LINE}`;
      }
      return true;
    }
    return false;
  }

  get offset(): number {
    return this.lines.offset;
  }

  get size(): number {
    return this.lines.size;
  }
}

function isTable(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0 && value.every((row) => row?.constructor === Object);
}
