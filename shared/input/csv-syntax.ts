import Papa from "papaparse";
import { LIMITS } from "../api/limits.ts";

const DOUBLED_QUOTE = /""/g;

/**
 * Quoting, for one delimiter. A quote opens a cell only at the cell's start, so `5" disk` is plain text, and counting
 * quotes would not tell where a row ends. Scanning and reading both ask `endsInQuotes`, so they cannot disagree.
 */
export class CsvSyntax {
  readonly delimiter: string;
  private readonly parser: Papa.Parser;
  private readonly spaced: boolean;
  private readonly padding: RegExp;

  /** In a `spaced` file a space follows each delimiter, and is no part of the cell. */
  constructor(delimiter: string, spaced: boolean = false) {
    this.spaced = spaced;
    this.delimiter = delimiter;
    this.parser = new Papa.Parser({ delimiter, newline: "\n", fastMode: false });
    const escaped = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, "0")}`;
    this.padding = new RegExp(`(^|${escaped}) *("[^"]*(?:""[^"]*)*")${spaced ? `|(${escaped}) +` : "()"}`, "g");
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

  /** The cells of one whole row, or undefined if its quotes are malformed. Cutting may stop once they are too many. */
  cells(row: string): string[] | undefined {
    const simple = this.simpleCells(row);
    if (simple) return simple;
    // The parser would keep the quotes of `a, "b"` as text.
    const padded = this.spaced || (this.delimiter !== " " && row.includes(' "'));
    const tight = padded ? row.replace(this.padding, "$1$2$3") : row;
    const { data, errors } = this.parser.parse(`${tight}\n`, 0, true) as Papa.ParseResult<string[]>;
    return errors.length === 0 && data.length === 1 ? data[0] : undefined;
  }

  private startsCell(line: string, quote: number): boolean {
    let before = quote - 1;
    while (before >= 0 && line[before] === " " && this.delimiter !== " ") before--;
    return before < 0 || line[before] === this.delimiter;
  }

  /** Most rows have quotes only where RFC 4180 puts them, and cost less to cut than the parser does to start. */
  private simpleCells(row: string): string[] | undefined {
    const cells: string[] = [];
    let quote = row.indexOf('"');
    for (let start = 0, end = 0; start <= row.length && cells.length <= LIMITS.csvColumns; start = end + 1) {
      if (this.spaced && start > 0) while (row[start] === " ") start++;
      if (quote === start) {
        const first = row.indexOf('"', start + 1) + 1;
        for (end = first; end > 0 && row[end] === '"'; ) end = row.indexOf('"', end + 1) + 1;
        if (end === 0 || (end < row.length && row[end] !== this.delimiter)) return undefined;
        const cell = row.slice(start + 1, end - 1);
        cells.push(end === first ? cell : cell.replace(DOUBLED_QUOTE, '"'));
        quote = row.indexOf('"', end);
      } else {
        end = row.indexOf(this.delimiter, start);
        if (end < 0) end = row.length;
        if (quote >= 0 && quote < end) return undefined;
        cells.push(row.slice(start, end));
      }
    }
    return cells;
  }
}

/** A blank line, or a spreadsheet's empty row. A lone `""` is not: it is how one empty cell is written. */
export function isEmptyRow(cells: readonly string[], row: string): boolean {
  for (const cell of cells) if (cell.trim() !== "") return false;
  if (cells.length > LIMITS.csvColumns) return false;
  return cells.length > 1 || !row.includes('"');
}
