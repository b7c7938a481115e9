import { defineJob, from, mean, sum } from "fanfold";
import { describe, expect, test } from "vitest";
import { nearlyEqual } from "../../../shared/testing/check/compare.ts";
import { checkJob } from "../../../shared/testing/index.ts";

const total = (values) => [...values].reduce((a, b) => a + b, 0);
const average = (values) => ((all) => total(all) / all.length)([...values]);
const oneKey = (fields) => defineJob({ map: (value, emit) => emit("k", value), ...fields });
const finding = (job, input) =>
  checkJob(job, input).then(
    () => "none",
    (error) => error.message,
  );
const cents = Array.from({ length: 600 }, (_, at) => ((at * 7919) % 10_007) / 100);

describe("an unlawful combiner", () => {
  test.each([
    ["alone", {}],
    ["beside reduce", { reduce: (key, values) => [[key, average(values)]] }],
  ])("that averages, %s, is shown beside the right figure", async (_, fields) => {
    const job = oneKey({ combine: (_key, values) => average(values), ...fields });
    const message = await finding(job, [0, 20, 10, 25, 15]);
    expect(message).toContain("combine(0, 20, 10), combine(25, 15)");
    expect(message).toMatch(/combiner off +\[ 'k', 14 \]\n +combiner on +\[ 'k', 15 \]/);
    expect(message).toContain("mean()");
  });

  test("is shrunk to one key and three values", async () => {
    const job = defineJob({ map: (n, emit) => emit(Math.floor(n) % 20, n), combine: (_, values) => average(values) });
    const message = await finding(job, cents);
    expect(message.split("With fewer values")[1]).toMatch(/^:\n\n +key +\d+\n +values +[\d.]+, [\d.]+, [\d.]+\n +comb/);
  });

  test("that counts is told of count()", async () => {
    expect(await finding(oneKey({ combine: (_, values) => [...values].length }), [1, 1, 1])).toContain(
      "aggregate: count()",
    );
  });

  test.each([
    ["is right once, but not on its own results", { combine: (_, values) => total([...values].map((n) => n * n)) }],
    [
      "hides values from reduce",
      { combine: (_, values) => total(values), reduce: (_, values) => [[...values].length] },
    ],
    ["is off by one in a large sum", { combine: (_, values) => total(values) + 1 }],
    ["changes the type", { combine: (_, values) => ({ n: total(values) }), reduce: (_, [n]) => [n.toFixed()] }],
    ["is an aggregator with a wrong merge", { aggregate: { ...sum(), merge: (a) => a } }],
  ])("that %s is caught", async (_, fields) => {
    expect(await finding(oneKey(fields), [1e12, 2, 3, 4, 5])).toContain("The combiner changes the result");
  });

  test("in the first stage of a chain is caught", async () => {
    const first = oneKey({ combine: (_, values) => average(values) });
    const job = defineJob({ input: from(first), map: ([key], emit) => emit(key, null) });
    expect(await finding(job, [0, 20, 10])).toContain("Stage 1: The combiner changes");
  });
});

describe("a lawful combiner passes", () => {
  const add = (_key, values) => total(values);
  test.each([
    ["a float sum", { combine: add }, cents],
    ["a float sum that cancels", { combine: add }, [0.1, 0.2, -0.3, 1e16, 1, -1e16, -1]],
    ["a product", { combine: (_, values) => [...values].reduce((a, b) => a * b) }, [1.1, 0.7, 1.3, 0.9, 1.7, 3.1]],
    ["a join, which relies on input order", { combine: (_, values) => [...values].join() }, [..."abcdefg"]],
    ["the first value", { combine: (_, [first]) => first }, [3, 1, 2]],
    ["an aggregator", { aggregate: mean() }, cents],
    ["a partitioner that looks at values", { combine: add, partition: (_, n) => n % 2, reducers: 2 }, [1, 2, 3, 4, 5]],
    [
      "one that changes its first value",
      { combine: (_, values) => [...values].reduce((a, b) => Object.assign(a, { n: a.n + b.n })) },
      [{ n: 1 }, { n: 2 }, { n: 3 }],
    ],
  ])("%s", async (_, fields, input) => {
    expect(await finding(oneKey(fields), input)).toBe("none");
  });

  test("a sum and a count, whose mean is rounded to cents", async () => {
    const both = (values) => [...values].reduce((a, b) => ({ sum: a.sum + b.sum, n: a.n + b.n }));
    const job = defineJob({
      map: ([key, sum], emit) => emit(key, { sum, n: 1 }),
      combine: (_, values) => both(values),
      reduce: (key, values) => [both(values)].map(({ sum, n }) => `${key} ${(sum / n).toFixed(2)}`),
    });
    const input = cents.map((value, at) => [at % 100, value]);
    expect(await finding(job, input)).toBe("none");
  });

  test("in a chain whose first stage hands on what text cannot hold", async () => {
    const first = defineJob({ map: (line, emit) => emit(line, 1), aggregate: sum() });
    const job = defineJob({ input: from(first), map: ([, count], emit) => emit(count, 1), aggregate: sum() });
    expect(await finding(job, ["a\tb", "a\tb", "a\tb", "c"])).toBe("none");
  });
});

test("a result that depends on the splits is shrunk to two records", async () => {
  const job = defineJob({ setup: () => ({ line: 0 }), map: (line, emit, ctx) => emit(line, ++ctx.state.line) });
  const message = await finding(job, [..."abcdefghijklmnop"]);
  expect(message).toMatch(/depends on the splits.\n\n( +record +'.'\n){2} +in 1 split .*\n +in 2 splits/);
});

test("summing in the mapper and emitting in cleanup passes", async () => {
  const job = defineJob({
    setup: () => ({ sum: 0 }),
    map: (n, _emit, { state }) => Object.assign(state, { sum: state.sum + n }),
    cleanup: (emit, ctx) => emit("total", ctx.state.sum),
    reduce: (key, values) => [`${key} ${total(values)}`],
  });
  expect(await finding(job, cents)).toBe("none");
});

test.each([
  [[1], "too few records to split"],
  [[1, 2], "No key has three values"],
])("the input %j is refused as too small to tell", async (input, message) => {
  expect(await finding(oneKey({ combine: (_, values) => average(values) }), input)).toContain(message);
});

let calls = 0;
test.each([
  ["chance", () => Math.random()],
  ["a variable of the module", () => calls++],
])("a result that depends on %s is shrunk to one record", async (_, value) => {
  const message = await finding(defineJob({ map: (line, emit) => emit(line, value()) }), [..."abcdef"]);
  expect(message).toMatch(/^The result differs between runs.\n\n +record +'.'\n +one run/);
  expect(message).not.toContain("splits");
});

test.each([
  [0.1 + 0.2, 0.3, true],
  [1e12, 1e12 + 1, false],
  [Number.POSITIVE_INFINITY, 1e308, false],
  [`x ${0.1 + 0.2}`, "x 0.3", true],
  ["id 12345678901234567890", "id 12345678901234567891", false],
  ["v1.10", "v1.1", false],
  [{ a: [0.1 + 0.2] }, { a: [0.3] }, true],
  [{ a: undefined }, { b: undefined }, false],
  [new Date(1), new Date(2), false],
])("nearlyEqual(%j, %j) is %s", (a, b, equal) => {
  expect(nearlyEqual(a, b)).toBe(equal);
});
