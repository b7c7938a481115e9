import { createReadStream } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";

/** Stands for a set of lines in any order, in constant memory. */
export interface Digest {
  lines: number;
  checksum: number;
}

export interface Comparison {
  /** What the lines must ascend by, through the parts in order. */
  readonly sortKey?: (line: string) => string;
  /** Each part ascends by itself. */
  readonly eachPartSorted?: boolean;
  /** Removes differences that are no error, such as how a number is spelt. */
  readonly normalise?: (line: string) => string;
}

export function addLine(digest: Digest, line: string): void {
  digest.lines++;
  digest.checksum = (digest.checksum + crc32(line)) % 2 ** 52;
}

/** Throws unless the part files in `folder` hold the expected lines. */
export async function checkAnswer(folder: string, expected: Digest, how: Comparison = {}): Promise<void> {
  const found: Digest = { lines: 0, checksum: 0 };
  let previous = "";
  for (const part of (await readdir(folder)).filter((name) => name.startsWith("part-")).sort()) {
    let rest = "";
    if (how.eachPartSorted) previous = "";
    for await (const chunk of createReadStream(join(folder, part), "latin1")) {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop()!;
      for (const line of lines) {
        const key = how.sortKey?.(line) ?? "";
        if (key < previous) throw new Error(`${join(folder, part)} is out of order: ${key} follows ${previous}.`);
        previous = key;
        addLine(found, how.normalise?.(line) ?? line);
      }
    }
    if (rest) throw new Error(`${join(folder, part)} ends in the middle of a line.`);
  }
  if (found.lines !== expected.lines || found.checksum !== expected.checksum) {
    throw new Error(`${folder} holds the wrong answer: ${JSON.stringify(found)}, not ${JSON.stringify(expected)}.`);
  }
}
