import { printable } from "../shared/base/printable.ts";

export { printable };

/** Like `printable`, for text that may have several lines. */
export function printableLines(text: string): string {
  return text.split(/\r?\n/).map(printable).join("\n");
}

/** Taken before a job is loaded, since the stream's own `write` then leads to standard error. */
const writeResult = process.stdout.write.bind(process.stdout);

/** Prints a command's result on standard output. */
export function print(text: string): void {
  writeResult(`${text}\n`);
}

/** Ends the process once all that was printed has been taken. */
export function exitWhenPrinted(): void {
  writeResult("", () => process.exit());
}

/** JSON leaves C1 controls as they are. Their escapes are JSON's own, so the value stays the same. */
export function printJson(value: unknown, indent = 2): void {
  print(printableLines(JSON.stringify(value, null, indent)));
}

/** Pads every column but the last. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0]?.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0))) ?? [];
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}
