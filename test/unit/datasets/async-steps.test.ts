import { tmpdir } from "node:os";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { read, text } from "../../../shared/api/index.ts";
import { retryAfterMs } from "../../../shared/features/datasets/run/steps/pacing.ts";
import { summaryRecord } from "../../../shared/ledger/output/output-files.ts";
import { MemoryStore } from "../../../shared/store/memory-store.ts";
import { runInMemory } from "../../support/run-in-memory.ts";
import { runInProcess } from "../../support/run-in-process.ts";

const NUMBERS = Array.from({ length: 40 }, (_, at) => at);
const numbers = read(text()).map(Number);
const run = (dataset, settings = {}) => runInMemory(dataset, { "a.txt": `${NUMBERS.join("\n")}\n` }, { settings });
const rejectedIn = ({ written }) =>
  Object.entries(written).flatMap(([name, lines]) =>
    name.startsWith("_rejected")
      ? lines
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [],
  );

test("calls overlap up to the concurrency, and rows keep their order and their place", async () => {
  let [going, most] = [0, 0];
  const slow = async (n, ctx) => {
    most = Math.max(most, ++going);
    await setTimeout((n * 7) % 10);
    going--;
    return [n, ctx.offset];
  };
  const { lines } = await run(numbers.mapAsync(slow, { concurrency: 4 }).map((row, ctx) => [...row, ctx.offset]));
  const offsetOf = (n) => 2 * n + Math.max(0, n - 10);
  expect(lines).toEqual(NUMBERS.map((n) => `[${n},${offsetOf(n)},${offsetOf(n)}]`));
  expect(most).toBe(4);
});

test("any error is retried, only the last try counts, and a row that always fails is set aside", async () => {
  const tries = new Map();
  const flaky = async (n, ctx) => {
    ctx.count("calls");
    tries.set(n, (tries.get(n) ?? 0) + 1);
    if (n === 3 && tries.get(n) === 1) throw new TypeError("once");
    if (n === 5) throw "always";
    if (n === 7) ctx.reject("odd", { was: n });
    return n;
  };
  const result = await run(numbers.mapAsync(flaky, { retries: 1 }), { maxBadRecords: 2 });
  expect(result.lines).toEqual(NUMBERS.filter((n) => n !== 5 && n !== 7).map(String));
  expect(rejectedIn(result)).toMatchObject([
    { offset: 10, reason: expect.stringMatching(/^mapAsync at .*: always$/), record: 5 },
    { offset: 14, reason: "odd", record: { was: 7 } },
  ]);
  expect([result.summary.userCounters.calls, tries.get(5)]).toEqual([39, 2]);
  await expect(run(numbers.mapAsync(flaky))).rejects.toThrow(/a.txt, byte 10: mapAsync at .*always.*maxBadRecords/);
});

test("a batch gives any number of rows, may set one aside, and is set aside whole if it fails", async () => {
  const totals = async (batch, ctx) => {
    if (batch.includes(20)) throw new Error("down");
    if (batch.includes(2)) ctx.reject("two", 2);
    return batch.length < 15 ? [] : [batch[0], batch.length];
  };
  const result = await run(numbers.mapBatches(totals, { size: 15 }), { maxBadRecords: 16 });
  expect(result.lines).toEqual(["0", "15"]);
  expect(rejectedIn(result).map(({ record }) => record)).toEqual([2, ...NUMBERS.slice(15, 30)]);
  expect(rejectedIn(result)[0].offset).toBe(4);
});

test("it follows a shuffle, another such step and a flatMap, and feeds an aggregate", async () => {
  const dataset = numbers
    .map((n) => ({ n, odd: n % 2 }))
    .groupBy("odd")
    .aggregate((a) => ({ total: a.sum("n") }))
    .flatMap((row) => [row, row, row])
    .mapAsync(async ({ total }) => total, { concurrency: 1 })
    .mapBatches(async (batch) => batch.map((total) => ({ total })), { size: 4, rate: 1000 })
    .aggregate((a) => ({ all: a.sum("total") }));
  const { lines, summary } = await run(dataset, { splitSize: 30 });
  expect(lines).toEqual(['{"all":2340}']);
  expect(summary.stages.filter(({ settings }) => settings.backups === false)).toHaveLength(1);
});

test("a task that meets its deadline hands over, and no call is repeated", async () => {
  const called = [];
  const store = new MemoryStore();
  await store.put("mem://in/a.txt", Buffer.from(NUMBERS.join("\n")));
  const dataset = numbers.mapAsync(async (n) => called.push(n) && n, { rate: 5000 });
  await runInProcess({ store, tempDir: tmpdir(), deadline: 1 }, "mem://runs/1", dataset, {
    inputs: ["mem://in"],
    output: "mem://out",
  });
  const { tasks, counters } = await summaryRecord(store, "mem://out").need();
  expect([called, counters.outputRecords, tasks.length]).toEqual([NUMBERS, 40, 40]);
});

test.each([
  [numbers.mapAsync(async () => undefined), /byte 0: mapAsync at .* returned undefined/],
  [numbers.mapBatches(async () => 7), /mapBatches at .* returned 7. Return an array/],
  [numbers.mapAsync(() => 1, { rate: 0 }), /rate.*above 0/],
  [numbers.mapAsync(() => 1, { size: 2 }), /options of mapAsync.*size/s],
])("a mistake fails the run, and makes no bad record: %#", async (dataset, message) => {
  await expect(run(dataset, { maxBadRecords: 100 })).rejects.toThrow(message);
});

test.each([
  [{ retryAfter: 2 }, 2000],
  [{ headers: { "Retry-After": "3" } }, 3000],
  [{ response: new Response("", { headers: { "retry-after": "Thu, 01 Jan 1970 00:00:05 GMT" } }) }, 4000],
  [{ $response: { headers: { "retry-after": "999" } } }, 120_000],
  [{ retryAfter: "soon" }, 0],
  [{ headers: null, response: null }, 0],
  [null, 0],
])("the wait that %o asks for is %i ms", (error, wait) => {
  expect(retryAfterMs(error, 1000)).toBe(wait);
});
