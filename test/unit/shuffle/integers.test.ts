import fc from "fast-check";
import { expect, test } from "vitest";
import { max } from "../../../shared/api/aggregators/extremes.ts";
import { count, sum } from "../../../shared/api/aggregators/totals.ts";
import { runInMemory } from "../../support/run-in-memory.ts";
import * as any from "./arbitraries.ts";
import { plainGroups, runShuffle } from "./harness.ts";

const key = fc.oneof(any.integer, fc.tuple(any.integer, fc.constantFrom(1, 1n, "a")));
const maps = fc.array(fc.array(fc.tuple(key, fc.constant(1)), { maxLength: 60, size: "max" }), { maxLength: 3 });
const options = fc.record({
  sortBuffer: fc.constantFrom(1024, 1 << 20),
  combine: fc.boolean(),
  reducers: fc.constantFrom(1, 5),
});
const byText = (rows) => rows.toSorted((a, b) => (String(a) < String(b) ? -1 : 1));

test.each([
  ["sum()", { aggregate: sum() }],
  ["count()", { aggregate: count() }],
  [
    "any other aggregator",
    { aggregate: { start: () => 0, add: (a, b) => a + b, merge: (a, b) => a + b, result: Number } },
  ],
  ["combine", { combine: (_key, values) => [...values].reduce((a, b) => a + b) }],
])("with %s, equal integers are one key, with the type of its first record", (_name, job) =>
  fc.assert(
    fc.asyncProperty(maps, options, async (maps, options) => {
      const { parts } = await runShuffle(job, maps, options);
      const expected = plainGroups(maps.flat(), {}).map(([key, values]) => [key, values.length]);
      expect(byText(parts.flat())).toEqual(byText(expected));
    }),
    { numRuns: 60 },
  ),
);

test("each pair keeps its own types, in a tuple of any length", async () => {
  const long = (last) => [1n, ...Array(40).fill(2), last];
  const pairs = [1n, 1, long(3n), long(3)].map((key, at) => [key, at]);
  expect((await runShuffle({}, [pairs])).parts).toEqual([pairs]);
});

test.each(["hash", "range", ([id]) => BigInt(id) % 3n])(
  "a join of numbers to bigints matches (%#)",
  async (partition) => {
    const job = {
      map: (line, emit, ctx) => (ctx.file.endsWith("a") ? emit([BigInt(line), 0], "a") : emit([Number(line), 1], "b")),
      groupBy: 1,
      partition,
      reducers: 3,
      *reduce([id], sides, ctx) {
        ctx.count("ids", id);
        yield [id, typeof id, ...sides].join(" ");
      },
    };
    const { lines, summary } = await runInMemory(job, { a: "1\n2\n3\n", b: "4\n3\n2\n1\n" });
    expect(lines.sort()).toEqual(["1 bigint a b", "2 bigint a b", "3 bigint a b", "4 number b"]);
    expect(summary.userCounters).toEqual({ ids: 10 });
  },
);

test.each([true, false])("a sum of nothing but null is null, and one of -0 is 0 (combine: %s)", async (combine) => {
  const files = { a: Array.from({ length: 30 }, (_, at) => `k${at + 10}\n`).join("") };
  const values = [null, -0, 5];
  const map = (line, emit) => [null, values[line.slice(1) % 3]].map((value) => emit(line, value));
  const expected = Array.from({ length: 30 }, (_, at) => `k${at + 10}${["", "\t0", "\t5"][(at + 10) % 3]}`);
  for (const aggregate of [sum(), max()]) {
    expect((await runInMemory({ map, aggregate }, files, { settings: { combine } })).lines).toEqual(expected);
  }
});
