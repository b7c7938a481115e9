import type { CsvOptions } from "../../api/formats.ts";
import { LIMITS } from "../../base/limits.ts";
import { CsvSyntax } from "./syntax.ts";

export function syntaxOf(delimiter: string, { quote, escape: mark }: CsvOptions, spaced = false): CsvSyntax {
  if (quote === false) return new UnquotedSyntax(delimiter, spaced, mark);
  return mark === undefined || mark === '"'
    ? new CsvSyntax(delimiter, spaced)
    : new EscapedSyntax(delimiter, spaced, mark);
}

/** The character without which no row runs on past a line end, if one can at all. */
export function continuationMark({ quote, escape: mark }: CsvOptions): string | undefined {
  return quote === false ? mark : '"';
}

/** As Spark writes: inside a quoted cell, the mark stands before a quote or itself. A quote may still be doubled. */
class EscapedSyntax extends CsvSyntax {
  private readonly mark: string;

  constructor(delimiter: string, spaced: boolean, mark: string) {
    super(delimiter, spaced);
    this.mark = mark;
  }

  override endsInQuotes(line: string, startsInQuotes: boolean): boolean {
    let at = startsInQuotes ? this.closingQuote(line, 0) : -1;
    if (startsInQuotes && at < 0) return true;
    for (at = line.indexOf('"', at + 1); at >= 0; at = line.indexOf('"', at + 1)) {
      if (this.startsCell(line, at)) at = this.closingQuote(line, at + 1);
      if (at < 0) return true;
    }
    return false;
  }

  override cells(row: string): string[] | undefined {
    if (!row.includes(this.mark)) return super.cells(row);
    // The row is spelled again with doubled quotes.
    let plain = "";
    let copied = 0;
    for (let at = row.indexOf('"'); at >= 0; at = row.indexOf('"', at + 1)) {
      if (!this.startsCell(row, at)) continue;
      for (const end = this.closingQuote(row, ++at); at !== end; at++) {
        if (end < 0) return undefined;
        if (!this.isPair(row, at)) continue;
        if (row[at] === this.mark) {
          plain += row.slice(copied, at) + (row[at + 1] === '"' ? '"' : "");
          copied = at + 1;
        }
        at++;
      }
    }
    return super.cells(plain + row.slice(copied));
  }

  private closingQuote(text: string, from: number): number {
    for (let at = from; at < text.length; at++) {
      if (this.isPair(text, at)) at++;
      else if (text[at] === '"') return at;
    }
    return -1;
  }

  /** Whether two characters stand for the second. */
  private isPair(text: string, at: number): boolean {
    if (text[at] === this.mark) return text[at + 1] === '"' || text[at + 1] === this.mark;
    return text[at] === '"' && text[at + 1] === '"';
  }
}

/** A quote is text. As MySQL and Hive write, a mark may stand before a delimiter, a line end or itself. */
class UnquotedSyntax extends CsvSyntax {
  private readonly mark: string | undefined;

  constructor(delimiter: string, spaced: boolean, mark: string | undefined) {
    super(delimiter, spaced);
    this.mark = mark;
  }

  /** Here a cell is open when the line's end is escaped. */
  override endsInQuotes(line: string): boolean {
    let marks = 0;
    while (marks < line.length && line[line.length - 1 - marks] === this.mark) marks++;
    return marks % 2 === 1;
  }

  override cells(row: string): string[] {
    const { delimiter, mark } = this;
    const cells =
      mark !== undefined && row.includes(mark) ? this.unescaped(row) : row.split(delimiter, LIMITS.csvColumns + 1);
    return this.spaced ? cells.map((cell, at) => (at > 0 ? cell.replace(/^ +/, "") : cell)) : cells;
  }

  private unescaped(row: string): string[] {
    const escapable = `${this.delimiter}${this.mark}\r\n`;
    const cells: string[] = [];
    let cell = "";
    let copied = 0;
    for (let at = 0; at < row.length && cells.length <= LIMITS.csvColumns; at++) {
      if (row[at] === this.delimiter) {
        cells.push(cell + row.slice(copied, at));
        cell = "";
        copied = at + 1;
      } else if (row[at] === this.mark && at + 1 < row.length && escapable.includes(row[at + 1]!)) {
        cell += row.slice(copied, at);
        copied = ++at;
      }
    }
    return [...cells, cell + row.slice(copied)];
  }
}
