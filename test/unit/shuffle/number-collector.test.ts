import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { max, min } from "../../../shared/api/aggregators/extremes.ts";
import { count, mean, sum } from "../../../shared/api/aggregators/totals.ts";
import { FoldTable } from "../../../shared/shuffle/write/fold-table.ts";
import * as any from "./arbitraries.ts";
import { runShuffle } from "./harness.ts";

/** The same aggregators, without the marks that let the engine fold by itself. */
const plain = (aggregate) =>
  aggregate.add
    ? { ...aggregate, add: (state, value) => aggregate.add(state, value) }
    : Object.fromEntries(Object.entries(aggregate).map(([name, each]) => [name, plain(each)]));

const mostly = (usual, rare, weight) => fc.oneof({ weight, arbitrary: usual }, rare);
const usual = fc.oneof(
  fc.integer({ min: -1e9, max: 1e9 }).map((each) => each / 100),
  fc.constantFrom(0, -0, 1, 200, null),
);
const number = mostly(
  usual,
  fc.oneof(fc.double({ min: -1e300, max: 1e300, noNaN: true }), fc.constantFrom(0n, 1n)),
  15,
);
const ordered = mostly(number, fc.constantFrom("text", Number.POSITIVE_INFINITY, new Date(5)), 40);
const all = { total: sum(), n: count(), mean: mean(), least: min(), most: max() };
const fields = { total: number, mean: number, least: ordered, most: ordered };

test.each([
  ["a mean", mean(), number],
  ["a least", min(), ordered],
  ["a greatest", max(), ordered],
  ["an object", all, mostly(fc.record(fields, { noNullPrototype: true }), fc.record({ ...fields, n: any.value }), 20)],
])("folding in rows of floats gives what the aggregator would: %s", (_name, aggregate, value) => {
  const key = fc.oneof(fc.constantFrom("a", "a key that is too long for a slot", 1n), fc.nat(150));
  const maps = fc.array(fc.array(fc.tuple(key, value), { maxLength: 400, size: "max" }), { maxLength: 2 });
  return fc.assert(
    fc.asyncProperty(maps, fc.constantFrom(4000, 1 << 20), async (maps, sortBuffer) => {
      const run = (aggregate) => runShuffle({ aggregate }, maps, { sortBuffer, reducers: 2 });
      const [fast, slow] = [await run(aggregate), await run(plain(aggregate))];
      expect(fast.parts).toEqual(slow.parts);
      expect(fast.counters.mapOutputBytes).toBe(slow.counters.mapOutputBytes);
      expect(fast.counters.mapOutputRecords).toBe(slow.counters.mapOutputRecords);
    }),
    { numRuns: 20 },
  );
});

test("built-in aggregators are folded by the kernels, and one with a start of its own is not", async () => {
  const add = vi.spyOn(FoldTable.prototype, "add");
  const run = async (most) => (await runShuffle({ aggregate: { most } }, [[["a", { most: 3 }]]])).parts;
  expect(await run({ ...max(), start: () => 10 })).toEqual([[["a", { most: 10 }]]]);
  expect(add).not.toHaveBeenCalled();
  expect(await run(max())).toEqual([[["a", { most: 3 }]]]);
  expect(add).toHaveBeenCalledOnce();
  add.mockRestore();
});

test.each([[{ total: "3" }], [{}], [{ total: Number.NaN }], [7]])("%j is refused with its key", async (value) => {
  const pairs = [
    ["a", { total: 1 }],
    ["b", value],
  ];
  await expect(runShuffle({ aggregate: { total: sum() } }, [pairs])).rejects.toThrow('failed for the key "b"');
});
