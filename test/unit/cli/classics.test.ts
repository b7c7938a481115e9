import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { filesIn, folderWith } from "../../support/folder.ts";

async function runExample(name, ...flags) {
  const output = join(folderWith(), "out");
  const run = await runCli(["run", name, resolve("jobs/samples", name), "-o", output, "--json", ...flags]);
  const { "_run.json": _summary, _SUCCESS: success, ...parts } = filesIn(output);
  return { ...run, success, parts };
}

test.each([
  ["wordcount", ["--reducers", "3"]],
  ["wordcount", ["--reducers", "3", "--no-combine"]],
  ["flow-sort", []],
  ["flow-partition", []],
])("%s %j writes what Hadoop does", async (name, flags) => {
  const { code, success, parts } = await runExample(name, ...flags);
  expect([code, success]).toEqual([0, ""]);
  expect(parts).toEqual(filesIn(`test/fixtures/hadoop/${name}`));
});

test("average is 14, which Java prints as 14.0", async () => {
  const { parts } = await runExample("average");
  expect(parts["part-r-00000"]).toBe(filesIn("test/fixtures/hadoop/average")["part-r-00000"].replace(".0", ""));
});

test("student-join has Hadoop's courses, but in input order", async () => {
  const ours = (await runExample("student-join")).parts["part-r-00000"];
  const unordered = (text) => text.split("\n").map((line) => line.split(" ").sort());
  expect(unordered(ours)).toEqual(unordered(filesIn("test/fixtures/hadoop/student-join")["part-r-00000"]));
  expect(ours).toMatch(/^00001\tgjf yuwen shuxue\n/);
});

test("wordcount counts what Hadoop counts", async () => {
  const { stdout } = await runExample("wordcount", "--reducers", "3");
  expect(JSON.parse(stdout).counters).toMatchObject({
    mapTasks: 2,
    mapInputRecords: 9,
    mapOutputRecords: 58,
    combineInputRecords: 58,
    combineOutputRecords: 45,
    reduceInputGroups: 38,
    reduceInputRecords: 45,
    outputRecords: 38,
  });
});

test("flow-partition with 3 reducers fails, naming the key and the partition", async () => {
  const { code, stderr, parts } = await runExample("flow-partition", "--reducers", "3");
  expect([code, Object.keys(parts)]).toEqual([1, ["_FAILED.json"]]);
  expect(stderr).toMatch(/3.*237|237.*3/);
});
