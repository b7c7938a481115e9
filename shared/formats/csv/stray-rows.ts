// Rows that have the shape of data, but that a spreadsheet or a concatenation put there.

export const TOTALS_PROBLEM =
  'the last row looks like totals, which would be counted twice. Set csv({ totals: "skip" }), or "keep" if it is data.';

export const HEADER_PROBLEM =
  "the row repeats the header, as when files are joined. Give the files separately; if it is data, " +
  "set csv({ header: false, skip: 1, columns }).";

const TOTALS_LABEL = /^\s*(?:grand |sub-?)?totals?:?\s*$/i;

/** A label in the first cell, then figures and empty cells only. */
export function isTotals(cells: readonly string[]): boolean {
  return TOTALS_LABEL.test(cells[0]!) && /^(?=.*\d)\P{L}*$/u.test(cells.slice(1).join(""));
}

/** One cell alone is too little evidence. Trimming also drops the byte order mark of a second file. */
export function repeatsHeader(cells: readonly string[], header: readonly string[]): boolean {
  if (header.length < 2 || cells[1]?.trim() !== header[1]) return false;
  return header.every((name, at) => cells[at]?.trim() === name);
}
