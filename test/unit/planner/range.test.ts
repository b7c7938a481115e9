import { defineJob } from "fanfold";
import { expect, test } from "vitest";
import { seededDraw } from "../../../shared/base/seeded-draw.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

const RECORDS = 100_000;
const random = (at) => seededDraw(at * 7919 + 2 ** 40);
const job = defineJob({ map: (line, emit) => emit(Number(line), null), partition: "range", reducers: 8 });
const fileOf = (key) => ({ keys: Array.from({ length: RECORDS }, (_, at) => `${key(at)}\n`).join("") });

test.each([
  ["uniform", (at) => Math.floor(random(at) * 1e9)],
  ["Zipf", (at) => Math.floor(1e6 ** random(at))],
  ["sorted", (at) => at],
])("%s keys make one sorted file of even parts, at any split size", async (_name, key) => {
  const run = await runInMemory(job, fileOf(key), { settings: { splitSize: "64KB" } });
  const sorted = Array.from({ length: RECORDS }, (_, at) => key(at)).sort((a, b) => a - b);
  expect(run.lines.join()).toBe(sorted.join());
  const largest = Math.max(...run.summary.files.map((file) => file.records));
  expect(largest / (RECORDS / 8)).toBeLessThan(1.3);
  expect((await runInMemory(job, fileOf(key))).parts).toEqual(run.parts);
});

test("the summary reports skew and names the hottest key", async () => {
  const { summary } = await runInMemory(
    job,
    fileOf((at) => (at % 2 ? 42 : at + 100)),
  );
  expect(summary.stages[0].skew).toBe(4);
  expect(summary.stages[0].hotKeys[0]).toMatchObject({ key: "42", records: RECORDS / 2 });
});
