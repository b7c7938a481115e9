import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { addLine, checkAnswer } from "../bench/answer.ts";
import { execute } from "../bench/measure.ts";

const cache = mkdtempSync(join(tmpdir(), "fanfold-bench-"));
afterAll(() => rmSync(cache, { recursive: true }));

const canMeasure = process.platform === "linux" && spawnSync("time", ["--version"]).status === 0;

describe.runIf(canMeasure)("a tiny run, whose outputs the benchmark checks", () => {
  test.each([
    [["compare", "--no-peers", "--rounds", "2"], 16, /\| Join \| Fanfold \| 2 \| \d.*× \| [\d.]+ to [\d.]+ \|/],
    [["link", "--workloads", "join"], 2, /\| Join \| reduce \| \d/],
    [["scale"], 3, /\| One key, 32 MB sort buffer \| 64KB \| \d/],
    [["cold-start"], 0, /\| task\.cjs \| \d[\s\S]*\| \d+ \| \d+ \| \d+ \|/],
  ])("%j", async (args, ratios, row) => {
    const tiny = ["--size", "16KB", "--runs", "1", "--cache", cache];
    const { stdout } = await execute(process.execPath, ["--import", "tsx", "test/bench/main.ts", ...args, ...tiny]);
    expect(stdout).toMatch(row);
    expect(stdout.match(/^\|.*\d× \|/gm) ?? []).toHaveLength(ratios);
  });
});

describe("the check of an answer", () => {
  function check(...parts) {
    const folder = join(mkdtempSync(join(cache, "answer-")), "output");
    mkdirSync(folder);
    for (const [index, part] of parts.entries()) writeFileSync(join(folder, `part-${index}`), part);
    const expected = { lines: 0, checksum: 0 };
    for (const line of ["c", "a", "b"]) addLine(expected, line);
    return checkAnswer(folder, expected, { sortKey: (line) => line });
  }

  test("takes the right lines, however they are cut into parts", async () => {
    await expect(check("a\n", "", "b\nc\n")).resolves.toBeUndefined();
  });

  test.each([
    ["a missing line", ["a\nb\n"], /wrong answer/],
    ["a repeated line", ["a\nb\nb\nc\n"], /wrong answer/],
    ["a changed line", ["a\nb\nd\n"], /wrong answer/],
    ["parts out of order", ["b\nc\n", "a\n"], /out of order/],
    ["a cut line", ["a\nb\nc"], /middle of a line/],
  ])("refuses %s", async (_, parts, message) => {
    await expect(check(...parts)).rejects.toThrow(message);
  });
});
