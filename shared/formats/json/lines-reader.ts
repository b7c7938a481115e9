import type { CsvOptions } from "../../api/formats.ts";
import { messageOf } from "../../base/errors.ts";
import { listColumns } from "../columns/cell-types.ts";
import { withoutCodecExtension } from "../compression/codecs.ts";
import type { Reader, RecordBatch } from "../reader.ts";
import type { Lines } from "../text/lines.ts";
import { textReader } from "../text/reader.ts";
import { JsonFields } from "./fields.ts";

/** Cheap, and true of every line with a whole number of 16 digits or more. */
const MAY_ROUND = /(?:^|[\s:,[-])\d{16}/;
const ESCAPE_QUOTE_OR_LONG_NUMBER = /\\.|"|(?<![\w.+-])-?\d{16,}(?![\d.eE])/g;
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

/** `JSON.parse` rounds a 64-bit id to a neighbour's. Such a number is parsed again as a string, and made a bigint. */
export function parseExactly(line: string): unknown {
  const rounded: unknown = JSON.parse(line);
  if (!MAY_ROUND.test(line)) return rounded;
  let quoted = "";
  let copied = 0;
  let inString = false;
  for (const { 0: token, index } of line.matchAll(ESCAPE_QUOTE_OR_LONG_NUMBER)) {
    if (token === '"') inString = !inString;
    else if (!inString && !Number.isSafeInteger(Number(token))) {
      quoted += `${line.slice(copied, index)}"${token}"`;
      copied = index + token.length;
    }
  }
  return copied === 0 ? rounded : restore(rounded, JSON.parse(quoted + line.slice(copied)));
}

/** The two trees differ only where a number was quoted. */
function restore(rounded: unknown, quoted: unknown): unknown {
  if (typeof rounded === "number" && typeof quoted === "string") return BigInt(quoted);
  if (typeof rounded !== "object" || rounded === null) return rounded;
  const members = rounded as Record<string, unknown>;
  for (const name of Object.keys(members)) {
    members[name] = restore(members[name], (quoted as Record<string, unknown>)[name]);
  }
  return members;
}
