import { describe, expect, test } from "vitest";
import { csv, defineJob, type Emit, from, iterate, jsonl, read, sum, text } from "../../../shared/api/index.ts";
import { checkJob, runJob } from "../../../shared/testing/index.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const ORDERS = Array.from({ length: 60 }, (_, id) => ({
  id,
  user: id % 7,
  price: (id % 10) / 10,
  note: "x".repeat(200),
}));
const FILES = { "orders.jsonl": lines(ORDERS), "users.csv": "uid,country\n0,NO\n1,PE\n2,NO\n9,IN\n" };
const orders = read("orders", jsonl());
const users = read("users", csv({ columns: { uid: Number, country: String } }));
/** It is given only the files that it reads. */
const run = (dataset, request?) =>
  runInMemory(
    dataset,
    JSON.stringify(dataset).includes('"users"') ? FILES : { "orders.jsonl": FILES["orders.jsonl"] },
    request,
  );
const stepsOf = ({ stages }) => stages.flatMap(({ steps }) => steps ?? []);
const wavesOf = ({ tasks }) => new Set(tasks.map(({ stage }) => stage)).size;

describe("the compiler", () => {
  test.each([undefined, "shuffle"] as const)(
    "counts each step's rows and a join's unmatched ones, by method %s",
    async (method) => {
      const { summary } = await run(orders.join(users, { user: "uid" }, { method }), { settings: { splitSize: 3000 } });
      expect(stepsOf(summary).find(({ label }) => label.startsWith("join"))).toMatchObject({
        rows: 27,
        unmatched: [33, 1],
        method: method ?? "map",
      });
    },
  );

  test("shuffles only the fields in use", async () => {
    const bytesOf = async (f) => (await run(orders.orderBy({ price: "asc" }).map(f))).counters.shuffleBytes;
    expect(await bytesOf((order) => order.id)).toBeLessThan(60 * 60);
    expect(await bytesOf((order) => JSON.stringify(order))).toBeGreaterThan(60 * 200);
  });

  test("aggregates, and keeps the top rows, before the shuffle", async () => {
    const shuffled = async (dataset) => (await run(dataset)).counters;
    expect((await shuffled(orders.groupBy("user").aggregate((a) => ({ n: a.count() })))).reduceInputRecords).toBe(7);
    expect((await shuffled(orders.orderBy({ price: "desc" }).limit(3))).mapOutputRecords).toBe(3);
  });

  test("does not shuffle again for the key that the rows are grouped by", async () => {
    const firsts = orders.groupBy("user").mapGroups(function* ({ user }, rows) {
      for (const { price } of rows) yield { user, price };
    });
    const waves = async (name) =>
      wavesOf((await run(firsts.groupBy(name).aggregate((a) => ({ n: a.count() })))).summary);
    expect([await waves("user"), await waves("price")]).toEqual([2, 3]);
  });

  test("runs a shared step once, and writes each output to its folder", async () => {
    const counted = orders.derive((order, ctx) => {
      ctx.count("calls");
      return { isFree: order.price === 0 };
    });
    const outputs = {
      free: counted
        .filter((o) => o.isFree)
        .select("id")
        .write(csv()),
      paid: counted.filter((o) => !o.isFree),
    };
    const { written, summary, store } = await run(outputs);
    expect(written["free/part-m-00000.csv"]).toBe("id\n0\n10\n20\n30\n40\n50\n");
    expect(summary).toMatchObject({
      userCounters: { calls: 60 },
      counters: { mapInputRecords: 60, outputRecords: 60 },
    });
    for (const folder of ["", "free/", "paid/"]) expect(await store.stat(`mem://out/${folder}_SUCCESS`)).toBeDefined();
  });

  test("skips the files that a filter on folders rules out", async () => {
    const files = { "dt=1/a.csv": "n\n1\n", "dt=2/a.csv": "n\nnot a number\n", "dt=3/a.csv": "n\n3\n" };
    const days = read(csv({ columns: { n: Number, dt: Number } })).filter(
      (row, ctx) => row.dt !== Number(ctx.params.not),
    );
    const { lines, summary } = await runInMemory(days, files, { params: { not: "2" } });
    expect([lines, summary.input.files]).toEqual([['{"n":1,"dt":1}', '{"n":3,"dt":3}'], 2]);
  });
});

describe("results", () => {
  test("a field that is summed by name keeps its digits", async () => {
    const totals = read(jsonl()).aggregate((a) => ({ sum: a.sum("n"), mean: a.mean("n") }));
    expect((await runJob(totals, [{ n: 0.1 }, { n: 0.2 }, { n: null }], { splits: 2 })).records).toEqual([
      { sum: 0.3, mean: 0.15 },
    ]);
  });

  test("a mean is rounded once, though its total has more digits than a number", async () => {
    const means = read(jsonl()).aggregate((a) => ({ mean: a.mean("n") }));
    const rows = [...Array(11).fill(8034278967654.67), 0.01].map((n) => ({ n }));
    for (const splits of [1, 2, 5])
      expect((await runJob(means, rows, { splits })).records).toEqual([{ mean: 7364755720350.115 }]);
  });

  test("an aggregate with no key gives a row for no input", async () => {
    const none = orders.filter(() => false).aggregate((a) => ({ n: a.count(), total: a.sum("price") }));
    expect((await run(none)).lines).toEqual(['{"n":0,"total":null}']);
  });

  test("the other aggregators", async () => {
    const figures = read(jsonl()).aggregate((a) => ({
      top: a.top(2, "n"),
      least: a.minBy("n"),
      median: a.quantiles([0.5], "n"),
      about: a.approxDistinct("n"),
      own: a.use(sum(), (row) => 2 * row.n),
    }));
    const { records } = await runJob(
      figures,
      [3, 1, 2].map((n) => ({ n, s: `${n}` })),
      { splits: 3 },
    );
    expect(records).toEqual([{ top: [3, 2], least: { n: 1, s: "1" }, median: [2], about: 3, own: 12 }]);
  });

  test("every CSV part has one header, though rows differ in their fields", async () => {
    const files = { "a.jsonl": '{"a":1}\n'.repeat(9), "b.jsonl": '{"b":2}\n' };
    const { parts } = await runInMemory(read(jsonl()).write(csv()), files, { settings: { splitSize: 30 } });
    expect(new Set(parts.map((part) => part.split("\n")[0]))).toEqual(new Set(["a,b"]));
    expect(parts.join("").replaceAll("a,b\n", "")).toBe(`${"1,\n".repeat(9)},2\n`);
  });

  test("jobs, datasets and loops read each other", async () => {
    const counts = defineJob({
      input: from(read(text()).flatMap((line) => line.split(" "))),
      map: (word, emit: Emit<string, number>) => emit(word, 1),
      aggregate: sum(),
    });
    const halved = iterate({
      start: read(counts).map(([word, n]) => ({ word, n })),
      step: (previous) =>
        previous
          .derive(({ n }, ctx) => {
            if (n > 2) ctx.count("large");
            return { n: n / 2 };
          })
          .orderBy({ word: "desc" }),
      until: ({ large }) => !large,
      max: 9,
    });
    const { records, rounds } = await runJob(read(halved), "a a a a a a a a b b\n");
    expect([rounds, records]).toEqual([
      3,
      [
        { word: "b", n: 0.25 },
        { word: "a", n: 1 },
      ],
    ]);
  });

  test("a rejected row is set aside whole", async () => {
    const some = orders.filter((order, ctx) => order.id > 0 || ctx.reject("no id")).select("price");
    const { records, rejected } = await runJob(some, { orders: ORDERS }, { settings: { maxBadRecords: 1 } });
    expect([records.length, rejected]).toEqual([59, [{ reason: "no id", record: ORDERS[0] }]]);
  });

  test("checkJob passes a sound dataset, and finds an aggregator that depends on the splits", async () => {
    const by = (aggregator) => orders.groupBy("user").aggregate((a) => ({ n: a.use(aggregator, "id") }));
    await checkJob(by(sum()), { orders: ORDERS });
    const unsound = { start: () => 0, add: (a, b) => a + b, merge: (a, b) => a - b, result: (a) => a };
    await expect(checkJob(by(unsound), { orders: ORDERS })).rejects.toThrow(/split|combin/i);
  });
});

test.each([
  [
    () => orders.union(users.select("contry")),
    /select\(contry\) at steps.test.ts:\d+: there is no field "contry". The rows have uid, country/,
  ],
  [() => orders.groupBy("usr").aggregate((a) => ({ n: a.count() })), /no row has the field "usr"/],
  [() => orders.join(users, { user: "country" }), /join\(user = country\) at .*(string.*number|number.*string)/s],
  [
    () =>
      orders.join(
        users.derive(() => ({ id: 1 })),
        { user: "uid" },
      ),
    /both sides have the field "id"/,
  ],
  [() => orders.map((order) => order.no.such), /orders.jsonl.*map at steps.test.ts:\d+: TypeError.*Row: .*id: 0/s],
  [() => orders.map(() => undefined), /returned undefined. Return a row/],
  [() => orders.map(async (order) => order), /must not be async/],
  [() => orders.orderBy({ id: "down" }), /an order is written as/],
  [() => orders.orderBy({ id: "asc" }).map((_, ctx) => ctx.file), /only the steps right after read\(\) have ctx.file/],
  [() => ({ "a/b": orders }), /names a folder/],
])("a mistake in untyped code is named: %s", async (define, message) => {
  await expect(run(define())).rejects.toThrow(message);
});

test.each([undefined, "shuffle"] as const)(
  "a row keeps its own id when it is joined to another's, by method %s",
  async (method) => {
    const withId = users.map(({ uid, country }) => ({ id: uid, country }));
    const first = orders.filter(({ id }) => id === 8 || id === 10).select("id", "user");
    const expected = lines([
      { id: 8, user: 1, country: "PE" },
      { id: 10, user: 3, country: null },
    ]);
    const joined = first.leftJoin(withId, { user: "id" }, { method }).orderBy({ id: "asc" });
    expect((await run(joined)).parts.join("")).toBe(expected);
    expect((await run(joined.select("id", "user", "country"))).parts.join("")).toBe(expected);
    await expect(run(first.fullJoin(withId, { user: "id" }))).rejects.toThrow('both sides have the field "id"');
  },
);

test.each([undefined, "shuffle"] as const)(
  "a join is refused if only some rows have an id of their own, by method %s",
  async (method) => {
    const joined = orders.join(read("users", jsonl()), { user: "id" }, { method });
    const runOn = (dataset, rows) =>
      runInMemory(dataset, { "orders.jsonl": lines(rows), "users.jsonl": '{"id":1}' }, { settings: { splitSize: 10 } });
    for (const dataset of [joined, joined.select("id")]) {
      await expect(runOn(dataset, [{ id: 5, user: 1 }, { user: 1 }])).rejects.toThrow('some rows have a field "id"');
      expect((await runOn(dataset, [{ user: 1 }])).lines.map((line) => JSON.parse(line).id)).toEqual([1]);
    }
  },
);

test("limit gives all its rows when they are fetched in several windows", async () => {
  const numbers = Array.from({ length: 20_000 }, (_, at) => `${at}`.padStart(200, "0"));
  const first = read(text())
    .map((line) => ({ line }))
    .orderBy({ line: "asc" })
    .limit(15_000)
    .map(({ line }) => line);
  const files = { "in.txt": numbers.toReversed().join("\n") };
  const { lines } = await runInMemory(
    first.write(text()),
    files,
    { settings: { compressShuffle: false } },
    { diskBytes: 2e6 },
  );
  expect(lines.length).toBe(15_000);
  expect(lines.at(-1)).toBe(numbers[14_999]);
});
