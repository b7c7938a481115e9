import { LIMITS } from "../../base/limits.ts";
import { KB } from "../../base/units.ts";

const DOUBLED_QUOTE = /""/g;
/** A replacement takes memory for every match, so a long cell is unquoted a part at a time. */
const UNQUOTE_CHARACTERS = 64 * KB;

/**
 * Quoting, for one delimiter. A quote opens a cell only at the cell's start, so `5" disk` is plain text, and counting
 * quotes would not tell where a row ends. Scanning and reading both ask `endsInQuotes`, so they cannot disagree.
 */
export class CsvSyntax {
  readonly delimiter: string;
  readonly spaced: boolean;

  /** In a `spaced` file a space follows each delimiter, and is no part of the cell. */
  constructor(delimiter: string, spaced: boolean = false) {
    this.spaced = spaced;
    this.delimiter = delimiter;
  }

  /** Whether a quoted cell is open at the end of a line, given whether one was at its start. */
  endsInQuotes(line: string, startsInQuotes: boolean): boolean {
    let inside = startsInQuotes;
    for (let at = line.indexOf('"'); at >= 0; at = line.indexOf('"', at + 1)) {
      if (!inside) inside = this.startsCell(line, at);
      else if (line[at + 1] === '"') at++;
      else inside = false;
    }
    return inside;
  }

  /**
   * The cells of one whole row, or undefined if its quotes are malformed. Cutting may stop once they are too many.
   * With `roughly`, a very long cell keeps its quotes doubled, which spares a copy of it.
   */
  cells(row: string, roughly: boolean = false): string[] | undefined {
    const { delimiter } = this;
    const cells: string[] = [];
    for (let start = 0, end = 0; start <= row.length && cells.length <= LIMITS.csvColumns; start = end + 1) {
      let quote = start;
      if (delimiter !== " ") while (row[quote] === " ") quote++;
      if (row[quote] !== '"') {
        end = row.indexOf(delimiter, start);
        if (end < 0) end = row.length;
        cells.push(row.slice(this.spaced && start > 0 ? quote : start, end));
        continue;
      }
      const first = row.indexOf('"', quote + 1) + 1;
      for (end = first; end > 0 && row[end] === '"'; ) end = row.indexOf('"', end + 1) + 1;
      if (end === 0) return undefined;
      const cell = row.slice(quote + 1, end - 1);
      const doubled = end !== first && !(roughly && cell.length > UNQUOTE_CHARACTERS);
      for (; end < row.length && row[end] !== delimiter; end++) if (row[end]!.trim() !== "") return undefined;
      cells.push(doubled ? unquoted(cell) : cell);
    }
    return cells;
  }

  protected startsCell(line: string, quote: number): boolean {
    let before = quote - 1;
    while (before >= 0 && line[before] === " " && this.delimiter !== " ") before--;
    return before < 0 || line[before] === this.delimiter;
  }
}

/** Takes the inside of a quoted cell, where every quote is doubled. */
function unquoted(cell: string): string {
  if (cell.length <= UNQUOTE_CHARACTERS) return cell.replace(DOUBLED_QUOTE, '"');
  const parts: string[] = [];
  for (let start = 0; start < cell.length; ) {
    const texts = cell.slice(start, start + UNQUOTE_CHARACTERS).split('""');
    parts.push(texts.join('"'));
    // A quote that is left over at the end is the first of a pair, and stands for both.
    start += UNQUOTE_CHARACTERS + Number(texts.at(-1)!.endsWith('"'));
  }
  return parts.join("");
}

/** A blank line, or a spreadsheet's empty row. A lone `""` is not: it is how one empty cell is written. */
export function isEmptyRow(cells: readonly string[], row: string): boolean {
  for (const cell of cells) if (cell.trim() !== "") return false;
  if (cells.length > LIMITS.csvColumns) return false;
  return cells.length > 1 || !row.includes('"');
}
