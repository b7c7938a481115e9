import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Decimal, jsonl, read, sum, text } from "../../../shared/api/index.ts";
import { storedDate } from "../../../shared/api/values/dates.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

/** A dataset of these very values, which no file format would all carry. */
const datasetOf = (rows) => read(text()).map((line) => rows[Number(line)]);
const run = (dataset, count, settings = {}) =>
  runInMemory(dataset, { "in.txt": Array.from({ length: count }, (_, at) => `${at}\n`).join("") }, { settings });
const shown = (value) => `${value?.constructor.name} ${Object.is(value, -0) ? "-0" : JSON.stringify(`${value}`)}`;
const described = (dataset) => dataset.map((row) => Object.values(row).map(shown).join()).write(text());
const parsed = ({ lines }) => lines.map((line) => JSON.parse(line));

describe("the kernels fold as the aggregators do", () => {
  const money = fc.integer({ min: -1e9, max: 1e9 }).map((cents) => cents / 100);
  const numbers = [
    fc.integer(),
    money,
    fc.double({ min: -1e6, max: 1e6, noNaN: true }),
    fc.constantFrom(0, -0, 999_999_999_999_999, 2 ** 53, 1e-7, 1.5e-20, 1e295),
    fc.bigInt({ min: -(2n ** 54n), max: 2n ** 54n }),
    fc.bigInt({ min: 0n, max: 3n }),
    fc.integer({ min: 0, max: 3 }).map((units) => new Decimal(BigInt(100 * units), 2)),
  ];
  const others = [
    fc.string({ maxLength: 20 }),
    fc.boolean(),
    fc.nat(3).map((days) => storedDate(days * 86_400_000, "day")),
    fc.nat(3).map((days) => storedDate(days * 86_400_000, "zoned", days % 2)),
  ];
  const column = (kinds) =>
    fc.subarray(kinds, { minLength: 1, maxLength: 3 }).map((some) => fc.oneof(fc.constant(null), ...some, ...some));
  const rows = fc
    .tuple(column(numbers), column([...numbers, ...others]), column([fc.nat(40), numbers[5], ...others]))
    .chain(([number, any, key]) =>
      fc.array(fc.record({ key, number, any }), { minLength: 1, maxLength: 400, size: "max" }),
    );

  test("for any mix of values, and across spills", async () => {
    const property = fc.asyncProperty(rows, fc.constantFrom("2KB", "1MB"), async (rows, sortBuffer) => {
      const figures = datasetOf(rows)
        .groupBy("key")
        .aggregate((a) => ({
          count: a.count("any"),
          sum: a.sum("number"),
          mean: a.mean("number"),
          sumOf: a.sum((row) => row.number),
          meanOf: a.mean((row) => row.number),
          least: a.min("any"),
          greatest: a.max("any"),
          largest: a.max("number"),
        }));
      const lines = async (settings) => (await run(described(figures), rows.length, settings)).lines;
      expect(await lines({ sortBuffer })).toEqual(await lines({ combine: false }));
    });
    await fc.assert(property, { numRuns: 40 });
  });

  test("for more aggregators than they take", async () => {
    const names = Array.from({ length: 300 }, (_, at) => `n${at}`);
    const rows = [1, 2, 3].map((number) => ({ key: number % 2, number, none: null }));
    const figures = datasetOf(rows)
      .groupBy("key")
      .aggregate((a) => ({
        ...Object.fromEntries(names.map((name) => [name, a.sum("number")])),
        none: a.count("none"),
        all: a.count(),
      }));
    const sums = (sum) => Object.fromEntries(names.map((name) => [name, sum]));
    expect(parsed(await run(figures, 3))).toEqual([
      { key: 0, ...sums(2), none: 0, all: 1 },
      { key: 1, ...sums(4), none: 0, all: 2 },
    ]);
  });

  test("and a value that cannot be added is named with its row", async () => {
    const rows = Array.from({ length: 500 }, (_, at) => ({ number: at === 7 ? "seven" : at }));
    const total = datasetOf(rows).aggregate((a) => ({ total: a.sum("number") }));
    await expect(run(total, 500)).rejects.toThrow(/in.txt, byte 14: aggregate.*not the string "seven"/);
  });
});

test("an aggregator's state may be undefined, or differ from the last only in its sign", async () => {
  const only = {
    start: () => null,
    add: (state, value) => (state === null || state === value ? value : undefined),
    merge: (a, b) => (a === null ? b : b === null || a === b ? a : undefined),
    result: (state) => (state === undefined ? "mixed" : state),
  };
  const rows = [1, 2, 2].map((value, at) => ({ value, zero: at === 0 ? null : 0 }));
  const figures = datasetOf(rows).aggregate((a) => ({ only: a.use(only, "value"), zero: a.use(sum(), "zero") }));
  for (const count of [2, 3]) expect(parsed(await run(figures, count))).toEqual([{ only: "mixed", zero: 0 }]);
});

test("maxBy keeps a row as it was, though the same object comes again", async () => {
  const best = read(text())
    .flatMap(function* () {
      const row = { score: 0, tags: [""] };
      for (const score of [1, 5, 2]) {
        row.score = score;
        row.tags[0] = `tag ${score}`;
        yield row;
      }
    })
    .aggregate((a) => ({ best: a.maxBy("score") }));
  expect(parsed(await run(best, 1))).toEqual([{ best: { score: 5, tags: ["tag 5"] } }]);
});

test("distinct() tells rows apart by their values alone, across spills", async () => {
  const kinds = [
    [
      { a: 1, b: "x" },
      { b: "x", a: 1n },
      { a: new Decimal("1.0"), b: "x", c: null },
    ],
    [{ a: "1", b: "x" }],
    [{ a: null, b: "x" }, { b: "x" }],
    [
      { a: [1], b: "x" },
      { b: "x", a: [1n] },
    ],
    [
      { a: Number.NaN, b: "x" },
      { a: Number.NaN, b: "x" },
    ],
    [{ a: 1, b: "x", c: 0 }],
    ...Array.from({ length: 3000 }, (_, at) => [
      { a: at, b: "y" },
      { a: at, b: "y" },
    ]),
  ];
  const rows = [0, 1, 2].flatMap((turn) => kinds.flatMap((alike) => alike[turn] ?? []));
  const dataset = read(text())
    // The fields of this literal are those that later rows are expected to have.
    .map((line) => ({ a: line, b: line }))
    .map((row) => rows[Number(row.a)]);
  const first = kinds.map(([row]) => Object.values(row).map(shown).join()).sort();
  for (const sortBuffer of ["20KB", "10MB"])
    expect((await run(described(dataset.distinct()), rows.length, { sortBuffer })).lines.sort()).toEqual(first);
});

test("a long text that is in the sort key comes back whole, and is shuffled once", async () => {
  const texts = ["é", "\0", "\x01", "z", "😀", "a"].flatMap((char) => [
    char,
    `${"x".repeat(41)}${char}${"y".repeat(600)}`,
  ]);
  const rows = texts.map((words, id) => ({ id, words }));
  const inOrder = texts.toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  for (const direction of ["asc", "desc"]) {
    const sorted = await run(datasetOf(rows).select("id", "words").orderBy({ words: direction }), rows.length);
    expect(parsed(sorted).map(({ words }) => words)).toEqual(direction === "asc" ? inOrder : inOrder.toReversed());
    expect(sorted.counters.shuffleBytes).toBeLessThan(1.3 * texts.join("").length);
  }
});

test("a field that only makes a key is left out of the shuffled row", async () => {
  const rows = [3, 1, 2].map((id) => ({ id, group: "g".repeat(1000), rank: `${id}`.repeat(1000) }));
  const ids = datasetOf(rows)
    .groupBy("group")
    .orderBy({ rank: "asc" })
    .mapGroups(function* ({ group }, members) {
      for (const { id } of members) yield [group.length, id];
    });
  const result = await run(ids, rows.length);
  expect(parsed(result)).toEqual([1, 2, 3].map((id) => [1000, id]));
  expect(result.counters.shuffleBytes).toBeLessThan(1.2 * 3 * 2000);
});

test("derive gives what a spread would, for rows of many shapes", async () => {
  const names = fc.shuffledSubarray(["a", "b", "7", "__proto__", "constructor"]);
  const row = names.chain((some) => fc.nat(9).map((value) => Object.fromEntries(some.map((name) => [name, value]))));
  const pairs = fc.sample(fc.tuple(row, row), { numRuns: 15, seed: 1 }).flatMap((pair) => [pair, pair, pair]);
  let at = 0;
  const derived = datasetOf(pairs.map(([first]) => first)).derive(() => pairs[at++][1]);
  expect((await run(derived, pairs.length)).lines).toEqual(
    pairs.map(([first, second]) => JSON.stringify({ ...first, ...second })),
  );
});

describe("a join with a table that is larger than the cache", () => {
  const codeOf = (number) => `${number}`.padEnd(900);
  const users = Array.from({ length: 3000 }, (_, at) => `{"code":"${codeOf(at % 2900)}","name":"u${at}"}\n`).join("");
  const codes = Array.from({ length: 1000 }, (_, at) => (at % 50 === 0 ? null : codeOf((at * 7) % 3500)));
  const visits = read("visits", jsonl()).flatMap(function* () {
    const visit = { id: 0, user: "" };
    for (const [id, user] of codes.entries()) yield Object.assign(visit, { id, user });
  });
  const joined = (dataset) => runInMemory(dataset, { "users.jsonl": users, "visits.jsonl": `{}${" ".repeat(3e6)}\n` });

  test.each(["join", "leftJoin", "semiJoin", "antiJoin"])(
    "%s gives what the shuffle does, in the input's order",
    async (how) => {
      const by = (method) => joined(visits[how](read("users", jsonl()), { user: "code" }, { method }));
      const [held, shuffled] = [await by(undefined), await by("shuffle")];
      expect(held.summary.stages.flatMap(({ steps = [] }) => steps.flatMap(({ method }) => method ?? []))).toEqual([
        "map",
      ]);
      expect(parsed(held)).toEqual(parsed(shuffled).sort((a, b) => a.id - b.id));
      expect(held.lines.length).toBeGreaterThan(100);
    },
  );

  test("a row that cannot be copied is joined before it changes", async () => {
    class Count {
      value = 0;
    }
    const counted = read("visits", jsonl()).flatMap(function* () {
      const count = new Count();
      for (count.value = 1; count.value <= 3; count.value++) yield { user: codeOf(1), count };
    });
    const values = counted.join(read("users", jsonl()), { user: "code" }).map(({ count }) => count.value);
    expect(parsed(await joined(values))).toEqual([1, 1, 2, 2, 3, 3]);
  });

  test("a later step's error names its row, and no other's place", async () => {
    const failing = visits.join(read("users", jsonl()), { user: "code" }).map(({ id }) => (id === 3 ? undefined : id));
    await expect(joined(failing)).rejects.toThrow(/^map at .*Row: .*"?id"?: ?3/s);
  });
});
