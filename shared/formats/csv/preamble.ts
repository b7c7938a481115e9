// Lines above the header that the search for a title cannot pass over safely, and that must not become the header.

/** A number, a date or a time. */
export const FIGURE = /^[+-]?\d[\d\s.,:/TZ+-]*$/;
const COMMENT = /^\s*(?:#|\/\/|--|\/\*)/;
/** `#id`, `#` and `# of items` are names of columns. */
const REMARK = /^(?:#+ (?!of\b)|##|#\w[\w -]*:|\/\/|-- |\/\*)/;

/** A row at the top of a file, as one delimiter would have it. */
export interface TopRow {
  /** Trimmed. */
  readonly cells: readonly string[];
  readonly first: { readonly text: string };
  readonly afterEmptyRow: boolean;
}

/** How many lines of directives stand above the rows of a W3C log (CloudFront, IIS) or a Zeek log. Else 0. */
export function logDirectives(lines: readonly { readonly text: string }[]): number {
  const end = lines.findIndex(({ text }) => !text.startsWith("#"));
  const comments = lines.slice(0, end < 0 ? undefined : end);
  return comments.some(({ text }) => /^#Fields:|^#fields\t/.test(text)) ? comments.length : 0;
}

/** Whether the first row is a comment or a title that happens to be as wide as the rows below it. */
export function beginsWithProse([top, ...below]: readonly TopRow[], delimiter: string): boolean {
  const { cells, first } = top!;
  if (cells.length === 1) {
    const setOff = below.length > 1 && below.findLastIndex((row) => row.afterEmptyRow) === 0;
    return REMARK.test(first.text) || (setOff && cells[0]!.includes(" ") && isName(below[0]!.cells[0] ?? ""));
  }
  const comment = COMMENT.test(first.text);
  const start = comment ? below.findIndex((row) => !COMMENT.test(row.first.text)) : 0;
  const [next, ...data] = start < 0 ? [] : below.slice(start);
  if (!next || next.cells.length < 2 || !next.cells.every(isName)) return false;
  const spacedUnlikeNext = first.text.includes(`${delimiter} `) && !next.first.text.includes(`${delimiter} `);
  if (comment && (spacedUnlikeNext || start > 0 || /^#\w[\w -]*:/.test(first.text))) return true;
  const namesFigures =
    data.length > 0 && next.cells.some((_, at) => data.every((row) => FIGURE.test(row.cells[at] ?? "")));
  const labelled = cells[0]!.endsWith(":") || cells.some((cell) => FIGURE.test(cell));
  return namesFigures && (comment || spacedUnlikeNext || labelled || next.afterEmptyRow);
}

/** Whether rows of one cell stand above a table of several columns. */
export function standsAboveTable(rows: readonly TopRow[]): boolean {
  const start = rows.findIndex(({ cells }) => cells.length > 1);
  const table = rows.slice(start);
  if (start < 1 || table.some(({ cells }) => cells.length !== table[0]!.cells.length)) return false;
  return table.length >= start || rows.slice(0, start).every(({ first }) => COMMENT.test(first.text));
}

function isName(cell: string): boolean {
  return /\p{L}/u.test(cell) && !FIGURE.test(cell);
}
