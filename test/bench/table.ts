import bytes from "bytes";

export function printHeading(...columns: string[]): void {
  console.log();
  printRow(...columns);
  console.log(`|${"---|".repeat(columns.length)}`);
}

export function printRow(...cells: string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function formatSize(size: number): string {
  return bytes.format(size)!;
}

export function formatRatio(ratio: number): string {
  return `${ratio.toFixed(2)}×`;
}
