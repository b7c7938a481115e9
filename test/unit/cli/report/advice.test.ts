import { defineJob, sum } from "fanfold";
import { expect, test } from "vitest";
import { adviceOn } from "../../../../cli/report/advice.ts";
import { runInMemory } from "../../../support/run-in-memory.ts";
import { largeRun } from "./large-run.ts";

const lines = Array.from({ length: 12_000 }, (_, at) => `${at}\n`).join("");
const titles = (summary) => adviceOn(summary).map(({ title }) => title);

async function run(keyOf, fields = {}, settings = {}, input = lines) {
  const job = defineJob({ map: (line, emit, ctx) => emit(keyOf(Number(line), ctx), 1), ...fields });
  return (await runInMemory(job, { input }, { settings })).summary;
}
const [unique, fewKeys] = [(n) => n, (n) => n % 10];

test.each([
  [[], unique, {}, { reducers: 4 }],
  [[], fewKeys, { aggregate: sum() }, { reducers: 4 }],
  [[], fewKeys, { reducers: 0 }, {}],
  [["A hot key"], (n) => (n % 2 ? "hot" : n), {}, { reducers: 4 }],
  [["Uneven partitions"], unique, { partition: (n) => (n < 11_000 ? 0 : 1) }, { reducers: 2 }],
  [["A combiner may help"], fewKeys, {}, {}],
  [["The combiner was off"], fewKeys, { aggregate: sum() }, { combine: false }],
  [["The combiner saves little"], unique, { aggregate: sum() }, {}],
  [["Many spills", "Extra merges"], unique, {}, { sortBuffer: "32KB", mergeFactor: 2 }],
  [["Bad records"], (n, ctx) => (n === 7 ? (ctx.reject("seven") ?? n) : n), {}, { maxBadRecords: 1 }],
])("a real run is told %j (case %#)", async (expected, keyOf, fields, settings) => {
  expect(titles(await run(keyOf, fields, settings))).toEqual(expected);
});

test("a tiny run is not worth tuning", async () => {
  expect(titles(await run(() => "one", {}, { reducers: 4 }, "1\n".repeat(100)))).toEqual([]);
});

test("the sort buffer that is advised ends the spills", async () => {
  const keyOf = (n) => String(n).padStart(300);
  const [advice] = adviceOn(await run(keyOf, {}, { sortBuffer: "1MB" }));
  const [, sortBuffer] = /about (\d+ MB)/.exec(advice.remedy);
  expect((await run(keyOf, {}, { sortBuffer })).counters.spills).toBe(0);
});

test("a slow task, small files and retries are named with their figures", async () => {
  const advice = adviceOn({ ...(await largeRun()), input: { files: 50_000, bytes: 50_000 * 2048 } });
  expect(advice.map(({ finding }) => finding)).toEqual([
    expect.stringContaining('"-" has 0.7% of all pairs'),
    expect.stringContaining("stage-0/reduce-00617 took 1 min 0 s"),
    expect.stringContaining("50,000 files of 2 KB"),
    expect.stringContaining("10 attempts at 10 tasks"),
  ]);
});
