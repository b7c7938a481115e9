import fc from "fast-check";
import { expect, test } from "vitest";
import { approxDistinct, count, maxBy, minBy, quantiles } from "../../../shared/api/index.ts";
import { decodeValue, encodeValue } from "../../../shared/shuffle/codec/value-writer.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

const stateOf = (aggregator, values) => values.reduce((state, v) => aggregator.add(state, v), aggregator.start());
const fold = (aggregator, values) => aggregator.result(stateOf(aggregator, values));
const range = (length, make = (i) => i) => Array.from({ length }, (_, i) => make(i));

/** Cuts the values as `cuts` says into a tree of merges. Every state crosses the shuffle. */
function merged(aggregator, values, cuts, swap) {
  const at = Math.floor((values.length * cuts[0]) / 100);
  const half = (some, side) =>
    merged(
      aggregator,
      some,
      cuts.slice(1).filter((_, i) => i % 2 === side),
      swap,
    );
  if (cuts.length === 0) return decodeValue(encodeValue(stateOf(aggregator, values)));
  const [a, b] = [half(values.slice(0, at), 0), half(values.slice(at), 1)];
  return decodeValue(encodeValue(swap && cuts[0] % 2 ? aggregator.merge(b, a) : aggregator.merge(a, b)));
}

const cuts = fc.array(fc.nat(100), { maxLength: 7 });
const SHARES = [0, 0.01, 0.07, 0.5, 0.99, 1];

test("quantiles are within 1% of the true values, and no order of merging changes them", () => {
  const kinds = [
    fc.double({ noNaN: true }),
    fc.integer({ min: -999, max: 5000 }),
    fc.double({ min: 0, max: 1e-305, noNaN: true }),
  ];
  const lists = fc.oneof(...kinds.map((kind) => fc.array(kind, { minLength: 1, maxLength: 400, size: "max" })));
  const aggregator = quantiles(SHARES);
  const property = fc.property(lists, cuts, (values, cuts) => {
    const found = fold(aggregator, values);
    expect(aggregator.result(merged(aggregator, values, cuts, true))).toEqual(found);
    const sorted = values.toSorted((a, b) => (a < b ? -1 : 1));
    for (const [i, share] of SHARES.entries()) {
      const exact = sorted.find((_, at) => (at + 1) / sorted.length >= share);
      const error = found[i] === exact ? 0 : Math.abs(found[i] / exact - 1);
      expect(error).toBeLessThanOrEqual(values.length <= 128 || share % 1 === 0 ? 0 : 0.008);
    }
  });
  fc.assert(property, { numRuns: 300, seed: 1 });
});

test("quantiles takes bigints, skips null, and refuses the rest", () => {
  expect(fold(quantiles([1, 0.5]), [3n, null, 1, 2n])).toEqual([3, 2]);
  expect(
    fold(
      quantiles([0.07]),
      range(100, (i) => i + 1),
    ),
  ).toEqual([7]);
  expect(fold(quantiles([0.5, 1]), [null])).toEqual([null, null]);
  for (const bad of ["1", Number.NaN, undefined]) expect(() => fold(quantiles([1]), [bad])).toThrow("takes numbers");
  for (const bad of [[50], [], 0.5, ["0.5"]]) expect(() => quantiles(bad)).toThrow("shares from 0 to 1");
});

test("no order of merging changes approxDistinct", () => {
  const aggregator = approxDistinct();
  const property = fc.property(fc.nat(9000), fc.integer({ min: 1, max: 6000 }), cuts, (length, different, cuts) => {
    const values = range(length, (i) => (i * 7919) % different);
    expect(aggregator.result(merged(aggregator, values, cuts, true))).toBe(fold(aggregator, values));
  });
  fc.assert(property, { numRuns: 60, seed: 1 });
});

test.each([
  ["integers", (trial, i) => trial * 1e6 + i],
  ["strings", (trial, i) => `user-${trial}-${i}`],
])("approxDistinct has a standard error under one percent for %s", (_name, make) => {
  const errors = range(40, (trial) => {
    const size = [2100, 10_000, 40_000, 100_000][trial % 4];
    return (
      fold(
        approxDistinct(),
        range(size, (i) => make(trial, i)),
      ) /
        size -
      1
    );
  });
  expect(Math.hypot(...errors) / Math.sqrt(errors.length)).toBeLessThan(0.01);
});

test("approxDistinct tells values apart as keys are told apart, and skips null", () => {
  expect(fold(approxDistinct(), [1, 1n, 0, -0, 2 ** 60, 2n ** 60n, [1, "a"], [1n, "a"], null])).toBe(4);
  expect(
    fold(approxDistinct(), [1, "1", true, "true", new Date(1), [1], 2n ** 60n + 1n, `${2n ** 60n + 1n}`, ""]),
  ).toBe(9);
  expect(() => fold(approxDistinct(), [{}])).toThrow("approxDistinct() takes");
});

test.each([
  ["quantiles", quantiles([0.5])],
  ["approxDistinct", approxDistinct()],
])("the state of %s is small for few values, and bounded for many", (_name, aggregator) => {
  expect(encodeValue(stateOf(aggregator, [1, 2, 3])).length).toBeLessThan(32);
  expect(encodeValue(stateOf(aggregator, range(200_000))).length).toBeLessThan(17_000);
});

test("maxBy and minBy give the first value with the extreme key, however the merges are grouped", () => {
  const keys = fc.array(fc.oneof(fc.nat(3), fc.bigInt(0n, 3n), fc.constant(null)));
  const property = fc.property(keys, cuts, (keys, cuts) => {
    const values = [null, ...keys.map((key, id) => ({ key, id }))];
    const present = values.filter((value) => value && value.key !== null);
    for (const [by, pick] of [
      [maxBy, Math.max],
      [minBy, Math.min],
    ]) {
      const aggregator = by((value) => value.key);
      const key = pick(...present.map((value) => Number(value.key)));
      const expected = present.find((value) => Number(value.key) === key) ?? null;
      expect(aggregator.result(merged(aggregator, values, cuts, false))).toEqual(expected);
    }
  });
  fc.assert(property, { seed: 1 });
  expect(() =>
    fold(
      maxBy((value) => value.missing),
      [{}],
    ),
  ).toThrow(/maxBy\(\).* not undefined/);
});

test("they work in an object of aggregators, at any split size and without the combiner", async () => {
  const job = {
    map: (line, emit) => emit("k", { q: Number(line), d: line, longest: line, shortest: line }),
    aggregate: {
      n: count(),
      q: quantiles([0, 0.5]),
      d: approxDistinct(),
      longest: maxBy((line) => line.length),
      shortest: minBy((line) => line.length),
    },
    reduce: (_key, [result]) => [JSON.stringify(result)],
  };
  const files = { a: range(5000).join("\n") };
  const { lines } = await runInMemory(job, files);
  const d = fold(approxDistinct(), range(5000, String));
  expect(JSON.parse(lines[0])).toEqual({ n: 5000, q: [0, 2496], d, longest: "1000", shortest: "0" });
  for (const settings of [{ splitSize: 3000 }, { combine: false }]) {
    expect((await runInMemory(job, files, { settings })).lines).toEqual(lines);
  }
});
