import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { count } from "../../../shared/api/aggregators/totals.ts";
import { chooseBoundaries, encodeGroupKey } from "../../../shared/shuffle/write/range-boundaries.ts";
import * as any from "./arbitraries.ts";
import { plainGroups, runShuffle } from "./harness.ts";

test.each([{}, { order: "desc" }, { aggregate: count() }])("strings go where Hadoop sends them (%#)", async (job) => {
  const lines = readFileSync(new URL("../../fixtures/hadoop/text-hash.jsonl", import.meta.url), "utf8");
  const cases = lines.trim().split("\n").map(JSON.parse);
  // By Text.hashCode: 31 × (31 × 1 + 0) + 1 is 962.
  cases.push({ key: "\0\x01", partitionOf7: 962 % 7 });
  const { parts } = await runShuffle(job, [cases.map(({ key }) => [key, 1])], { reducers: 7 });
  for (const { key, partitionOf7 } of cases) expect(parts[partitionOf7]).toContainEqual([key, 1]);
});

test("a string of any length has the hash that its bytes give one by one", () => {
  const keys = fc.array(any.text, { maxLength: 4 }).map((texts) => texts.join(""));
  const goesByHash = async (key) => {
    const hash = new Int8Array(Buffer.from(key)).reduce((sum, byte) => (31 * sum + byte) | 0, 1);
    const { parts } = await runShuffle({}, [[[key, 1]]], { reducers: 13 });
    expect(parts[(hash & 0x7fffffff) % 13]).toEqual([[key, 1]]);
  };
  return fc.assert(fc.asyncProperty(keys, goesByHash));
});

test("other keys stay in the parts that stored outputs have them in", async () => {
  const keys = [0, -1.5, 2 ** 40, null, true, 12, new Date(0), ["a", 1]];
  const { parts } = await runShuffle({}, [keys.map((key, index) => [key, index])], { reducers: 97 });
  const partOf = (index) => parts.findIndex((part) => part.some(([, value]) => value === index));
  expect(keys.map((_, index) => partOf(index))).toEqual([35, 57, 38, 0, 18, 25, 48, 14]);
});

test.each([(i) => i, (i) => i * 1024, (i) => [i, "a"], (i) => new Date(i * 86_400_000)])(
  "regular keys are spread evenly (%#)",
  async (keyOf) => {
    const { parts } = await runShuffle({}, [Array.from({ length: 4000 }, (_, i) => [keyOf(i), 1])], { reducers: 8 });
    for (const part of parts) expect(part.length).toBeGreaterThan(400);
  },
);

test.each([3, -1, 0.5, "0", undefined])("partition %o is refused, with the key", async (chosen) => {
  const running = runShuffle({ partition: () => chosen }, [[["sh", 1]]], { reducers: 3 });
  await expect(running).rejects.toThrow(`the key "sh" to partition ${JSON.stringify(chosen)}, but with 3 reducers`);
});

test.each([true, false])("a key sent to two partitions is aggregated in each (combine: %s)", async (combine) => {
  const job = { aggregate: count(), partition: (_key, value) => value % 2 };
  const keys = ["k", "a key too long to be inline"].sort();
  const pairs = [1, 2, 3].flatMap((value) => keys.map((key) => [key, value]));
  const { parts } = await runShuffle(job, [pairs], { reducers: 2, combine });
  expect(parts).toEqual([1, 2].map((n) => keys.map((key) => [key, n])));
});

test("range partitions, in order, are one sorted list, and split no group", async () => {
  const groupBy = fc.constantFrom(undefined, 1);
  const keys = fc.array(any.tuple(1), { maxLength: 40, size: "max" });
  const property = fc.asyncProperty(keys, any.order, groupBy, fc.nat(5), async (keys, order, groupBy, more) => {
    const job = { order, groupBy, partition: "range", reduce() {} };
    const reducers = 1 + more;
    const samples = keys.filter((_, i) => i % 2 === 0).map((key) => ({ key: encodeGroupKey(job, key), weight: 1 }));
    const pairs = keys.map((key, i) => [key, i]);
    const { parts } = await runShuffle(job, [pairs], { reducers, boundaries: chooseBoundaries(samples, reducers) });
    expect(parts.flat()).toEqual(plainGroups(pairs, job));
  });
  await fc.assert(property, { numRuns: 100 });
});

function loads(weights, reducers) {
  const samples = weights.map((weight, i) => ({ key: Buffer.from([i]), weight }));
  const starts = [0, ...chooseBoundaries(samples, reducers).map((key) => key[0])];
  return starts.map((start, i) => total(weights.slice(start, starts[i + 1])));
}

const total = (weights) => weights.reduce((a, b) => a + b, 0);

test("boundaries make the largest partition as small as any choice does", () => {
  const best = (weights, reducers) =>
    reducers === 1 || weights.length === 0
      ? total(weights)
      : Math.min(
          ...weights.map((_, i) => Math.max(total(weights.slice(0, i + 1)), best(weights.slice(i + 1), reducers - 1))),
        );
  const property = fc.property(fc.array(fc.integer({ min: 1, max: 50 })), fc.nat(3), (weights, more) => {
    expect(loads(weights, 1 + more).length).toBeLessThanOrEqual(1 + more);
    expect(Math.max(...loads(weights, 1 + more))).toBe(best(weights, 1 + more));
  });
  fc.assert(property);
});

test("beside a heavy key the others are still balanced", () => {
  expect(loads([100, 1, 1, 1, 1, 1, 1], 4)).toEqual([100, 2, 2, 2]);
});
