import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { addLine, type Digest } from "./answer.ts";
import type { Conversion } from "./conversions.ts";
import type { Dataset } from "./datasets.ts";
import { formatSize } from "./table.ts";

export interface Data {
  readonly files: readonly string[];
  readonly expected: Digest;
}

const LINES_PER_WRITE = 4096;
const USUAL_QUESTION = "expected";

/** Generates a dataset the first time that it is asked for at this size. */
export function prepareData(cache: string, dataset: Dataset | Conversion, bytes: number): Data {
  if ("source" in dataset) return convert(cache, dataset, bytes);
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
    expected: JSON.parse(readFileSync(join(folder, `_${dataset.question ?? USUAL_QUESTION}.json`), "utf8")),
  };
}

function convert(cache: string, conversion: Conversion, bytes: number): Data {
  const { files, expected } = prepareData(cache, conversion.source, bytes);
  const file = join(dirname(files[0]!), conversion.file);
  if (!existsSync(file)) {
    console.error(`Generating ${file}`);
    const unfinished = `${file}.${process.pid}`;
    conversion.convert(files[0]!, unfinished, cache);
    renameSync(unfinished, file);
  }
  return { files: [file], expected };
}

function generate(dataset: Dataset, bytes: number, folder: string): void {
  const pending = new Map(dataset.files.map((file) => [file, [] as string[]]));
  const flush = (file: string): void => appendFileSync(join(folder, file), pending.get(file)!.splice(0).join(""));
  const answers: Record<string, Digest> = {};
  dataset.generate(
    bytes,
    (file, line) => pending.get(file)!.push(`${line}\n`) === LINES_PER_WRITE && flush(file),
    (line, question = USUAL_QUESTION) => {
      answers[question] ??= { lines: 0, checksum: 0 };
      addLine(answers[question], line);
    },
  );
  for (const file of dataset.files) flush(file);
  for (const [question, digest] of Object.entries(answers)) {
    writeFileSync(join(folder, `_${question}.json`), JSON.stringify(digest));
  }
}
