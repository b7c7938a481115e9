import { RunError } from "../api/errors.ts";
import type { CellType, CsvOptions } from "../api/formats.ts";
import { LIMITS, MB } from "../api/limits.ts";
import { blankRecord, cellParser, cellProblem } from "./cell-types.ts";
import type { Layout } from "./csv-header.ts";
import { isEmptyRow } from "./csv-syntax.ts";
import type { Lines } from "./lines.ts";
import type { Piece, Records } from "./reader.ts";

const QUOTING = 'A cell that begins with a quote ends with one, and a quote inside it is doubled ("").';

/** A row whose quoted cell runs on past a line end. */
interface OpenRow {
  text: string;
  problem: string | undefined;
  readonly offset: number;
  lines: number;
}

/** Joins a piece's lines into rows and makes records of them. A row belongs to the piece that holds its first byte. */
export class CsvRows implements Records {
  record: unknown;
  problem: string | undefined;
  size = 0;
  /** Set before each batch. */
  lines!: Lines;
  /** Set once the lines lie past the piece, where only an open row is this reader's. */
  pastEnd = false;
  private readonly layout: Layout;
  private readonly path: string;
  private readonly ragged: boolean;
  private readonly parsers: CellType[];
  private readonly blank: Record<string, unknown>;
  private inHeader = true;
  private inForeignRow: boolean;
  private open: OpenRow | undefined;
  private joinedOffset: number | undefined;

  constructor(layout: Layout, piece: Piece, options: CsvOptions) {
    this.layout = layout;
    this.path = piece.path;
    this.ragged = options.ragged ?? false;
    const { delimiter } = layout.syntax;
    this.parsers = layout.columns.map((column) => cellParser(column, { ...options, delimiter }));
    this.blank = blankRecord(layout.columns);
    this.inForeignRow = piece.state === 1;
  }

  get offset(): number {
    return this.joinedOffset ?? this.lines.offset;
  }

  get unfinished(): boolean {
    return this.open !== undefined;
  }

  next(): boolean {
    const { lines } = this;
    const { syntax, dataStart } = this.layout;
    while ((!this.pastEnd || this.open) && lines.next()) {
      this.inHeader &&= lines.offset < dataStart;
      if (this.inHeader) continue;
      const line = lines.record;
      if (this.inForeignRow) {
        this.inForeignRow = syntax.endsInQuotes(line, true);
      } else if (syntax.endsInQuotes(line, this.unfinished)) {
        this.hold(line + lines.ending);
      } else {
        const { open } = this;
        this.open = undefined;
        this.joinedOffset = open?.offset;
        if (this.take(open ? open.text + line : line, open?.problem ?? lines.problem)) return true;
      }
    }
    return false;
  }

  /** The row that the end of the file left open. One line is a bad record; more would hide many rows behind one. */
  cutShort(): Records {
    const { text, offset, lines } = this.open!;
    if (lines > 1) throw this.neverClosed("before the end of the file");
    let left = 1;
    const problem = `a quote is never closed. ${QUOTING}`;
    return { next: (): boolean => left-- > 0, record: text.slice(0, -1), problem, offset, size: text.length };
  }

  private hold(text: string): void {
    this.open ??= { text: "", problem: undefined, offset: this.lines.offset, lines: 0 };
    this.open.text += text;
    this.open.problem ??= this.lines.problem;
    this.open.lines++;
    // A conversion makes V8 join the pieces, which for very short lines would far outweigh their text.
    if (this.open.lines % 200_000 === 0) Number(this.open.text);
    if (this.open.text.length > LIMITS.lineBytes)
      throw this.neverClosed(`within the limit of ${LIMITS.lineBytes / MB} MB`);
  }

  private neverClosed(when: string): RunError {
    const { offset } = this.open!;
    const message = `${this.path}, byte ${offset}: a quote in this row is not closed ${when}. ${QUOTING}`;
    return new RunError(message, { file: this.path, offset });
  }

  /** Makes the row the current record, unless it is empty. */
  private take(row: string, damage: string | undefined): boolean {
    const cells = this.layout.syntax.cells(row);
    if (cells && isEmptyRow(cells, row)) return false;
    this.size = row.length + 1;
    this.record = row;
    this.problem = damage ?? (cells ? this.convert(cells) : `the row's quotes are malformed. ${QUOTING}`);
    return true;
  }

  /** Sets the record, or says why not. */
  private convert(cells: readonly string[]): string | undefined {
    const { width, columns, positions, emptyFrom = width } = this.layout;
    if (cells.length !== width && !this.ragged) {
      return (
        `the row has ${cells.length} ${cells.length === 1 ? "cell" : "cells"}, not ${width}. Quote cells that hold ` +
        `${JSON.stringify(this.layout.syntax.delimiter)}, or set csv({ ragged: true }) to pad and trim rows. ` +
        "If the header was mistaken, set skip or delimiter."
      );
    }
    if (emptyFrom < width && !this.ragged && cells.slice(emptyFrom).join("").trim() !== "") {
      return "the row has a value past the last named column. Name that column, or set csv({ ragged: true }) to drop it.";
    }
    const record = { ...this.blank };
    for (let at = 0; at < columns.length; at++) {
      const { name } = columns[at]!;
      const cell = cells[positions[at]!] ?? "";
      try {
        record[name] = this.parsers[at]!(cell);
      } catch (error) {
        return cellProblem(cell, name, error);
      }
    }
    this.record = record;
    return undefined;
  }
}
