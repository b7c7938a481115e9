import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadCached } from "../../../shared/drivers/local/code-cache.ts";
import { folderWith } from "../../support/folder.ts";

function answerOf(folder: string) {
  const { exports, keep } = loadCached(join(folder, "bundle.cjs"));
  const answer = exports.answer();
  keep();
  return answer;
}

const bundle = (answer: number) => `exports.answer = () => ${answer};`;

test("a cache is written once, and again if it is damaged", () => {
  const folder = folderWith({ "bundle.cjs": bundle(1) });
  answerOf(folder);
  const cache = join(folder, "code-cache", readdirSync(join(folder, "code-cache"))[0]);
  const { ino } = statSync(cache);
  expect([answerOf(folder), statSync(cache).ino]).toEqual([1, ino]);
  for (const damaged of [readFileSync(cache).fill(255, 60, 200), Buffer.alloc(0)]) {
    writeFileSync(cache, damaged);
    expect(answerOf(folder)).toBe(1);
    expect(readFileSync(cache)).not.toEqual(damaged);
  }
});

test("a changed bundle of the same length does not get the old one's code", () => {
  const folder = folderWith({ "bundle.cjs": bundle(1) });
  answerOf(folder);
  writeFileSync(join(folder, "bundle.cjs"), bundle(2));
  expect(answerOf(folder)).toBe(2);
});

test("a bundle runs where no cache can be written", () => {
  expect(answerOf(folderWith({ "bundle.cjs": bundle(1), "code-cache": "a file" }))).toBe(1);
});
