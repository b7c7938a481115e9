import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addLine, type Digest } from "./answer.ts";
import type { Dataset } from "./datasets.ts";
import { formatSize } from "./table.ts";

export interface Data {
  readonly files: readonly string[];
  readonly expected: Digest;
}

const LINES_PER_WRITE = 4096;

/** Generates a dataset the first time that it is asked for at this size. */
export function prepareData(cache: string, dataset: Dataset, bytes: number): Data {
  const folder = join(cache, "data", `${dataset.name}-${formatSize(bytes)}`);
  if (!existsSync(folder)) {
    console.error(`Generating ${folder}`);
    mkdirSync(join(cache, "data"), { recursive: true });
    const unfinished = mkdtempSync(`${folder}.`);
    generate(dataset, bytes, unfinished);
    renameSync(unfinished, folder);
  }
  return {
    files: dataset.files.map((file) => join(folder, file)),
    expected: JSON.parse(readFileSync(join(folder, "_expected.json"), "utf8")),
  };
}

function generate(dataset: Dataset, bytes: number, folder: string): void {
  const pending = new Map(dataset.files.map((file) => [file, [] as string[]]));
  const flush = (file: string): void => appendFileSync(join(folder, file), pending.get(file)!.splice(0).join(""));
  const expected: Digest = { lines: 0, checksum: 0 };
  dataset.generate(
    bytes,
    (file, line) => pending.get(file)!.push(`${line}\n`) === LINES_PER_WRITE && flush(file),
    (line) => addLine(expected, line),
  );
  for (const file of dataset.files) flush(file);
  writeFileSync(join(folder, "_expected.json"), JSON.stringify(expected));
}
