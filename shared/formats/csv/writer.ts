import { columnNames } from "../../api/format-options.ts";
import type { CsvOptions, PartitionOptions } from "../../api/formats.ts";
import { fieldText } from "../json/json-text.ts";
import type { LineFormat } from "../parts/line-format.ts";
import type { OnWriteEvent } from "../writer.ts";

/** Every usual delimiter is quoted, so that a reader that guesses the wrong one still sees no new cell begin. */
const NEEDS_QUOTES = /[",;|\t\r\n]|^[ #\ufeff]| $/;
const FORMULA = /^(?:\s*[=+\-@]\s*\S|[\t\r])/;
const NUMERIC = /^ *[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)? *$/i;

/** RFC 4180 with LF line ends. Null is an empty cell, and the empty string is `""`. */
export class CsvLines implements LineFormat {
  readonly extension = ".csv";
  private readonly options: CsvOptions & PartitionOptions;
  private readonly delimiter: string;
  private readonly onEvent: OnWriteEvent;
  private names: readonly string[] | undefined;

  constructor(options: CsvOptions & PartitionOptions, onEvent: OnWriteEvent) {
    this.options = options;
    this.delimiter = options.delimiter ?? ",";
    this.onEvent = onEvent;
    this.names = options.columns && columnNames(options.columns);
  }

  header(): string {
    return this.names && this.options.header !== false ? `${this.join(this.names)}\n` : "";
  }

  line(record: unknown): string {
    if (record instanceof Map) return this.line(Object.fromEntries(record));
    const named = Object.prototype.toString.call(record) === "[object Object]";
    if (named) return this.join(this.byName(record as Record<string, unknown>));
    return this.join(this.byPosition(Array.isArray(record) ? record : [record]));
  }

  private byName(record: Record<string, unknown>): unknown[] {
    const fields = Object.keys(record);
    this.names ??= fields;
    const { names } = this;
    if (names.length === 0) throw new Error("a record with no fields cannot be a row. Name them in csv({ columns }).");
    if (fields.length === names.length && fields.every((field, at) => field === names[at]))
      return Object.values(record);
    // Given columns select, but they cannot all be missing.
    const present = names.filter((name) => Object.hasOwn(record, name)).length;
    const fits = this.options.columns ? present > 0 || this.options.partitionBy : present === fields.length;
    if (!fits) throw this.mismatch(`the fields ${fields.join(", ")}`);
    return names.map((name) => (Object.hasOwn(record, name) ? record[name] : null));
  }

  private byPosition(cells: unknown[]): unknown[] {
    this.names ??= cells.map((_, at) => `column${at + 1}`);
    if (cells.length !== this.names.length) throw this.mismatch(`${cells.length} fields`);
    return cells;
  }

  private mismatch(found: string): Error {
    const columns = this.names?.join(", ");
    return new Error(`a record has ${found}, but the columns are ${columns}. List them all in csv({ columns }).`);
  }

  private join(values: readonly unknown[]): string {
    let line = this.cell(values[0]);
    for (let at = 1; at < values.length; at++) line += this.delimiter + this.cell(values[at]);
    return line;
  }

  private cell(value: unknown): string {
    if (value === "") return '""';
    let text = fieldText(value, this.onEvent);
    if (
      typeof value === "string" &&
      this.options.escapeFormulas !== false &&
      FORMULA.test(text) &&
      !NUMERIC.test(text)
    ) {
      this.onEvent("escapedFormulas");
      text = `'${text}`;
    }
    return NEEDS_QUOTES.test(text) || text.includes(this.delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
  }
}
