import { readFileSync } from "node:fs";
import { csv, defineJob, from, sum } from "fanfold";
import { expect, test } from "vitest";
import ordersJoin from "../../../jobs/orders-join.ts";
import revenue from "../../../jobs/revenue.ts";
import sort from "../../../jobs/sort.ts";
import { runJob } from "../../../shared/testing/index.ts";

const words = defineJob({
  map(line, emit, ctx) {
    if (line === "bad") return ctx.reject("no words");
    for (const word of line.split(" ")) emit(ctx.params.prefix ? ctx.params.prefix + word : word, 1);
    ctx.count("lines");
  },
  aggregate: sum(),
});

test("gives the records, the text and the counters", async () => {
  expect(await runJob(words, ["b a", "b"])).toMatchObject({
    records: [
      ["a", 1],
      ["b", 2],
    ],
    text: "a\t1\nb\t2\n",
    counters: { mapTasks: 1, mapInputRecords: 2, mapOutputRecords: 3, outputRecords: 2 },
    userCounters: { lines: 2 },
  });
});

test("takes params, settings and a number of splits", async () => {
  const options = { params: { prefix: "#" }, splits: 3, settings: { reducers: 2 } };
  const { records, counters } = await runJob(words, ["a", "a", "a"], options);
  expect(records).toEqual([["#a", 3]]);
  expect(counters).toMatchObject({ mapTasks: 3, reduceTasks: 2 });
  await expect(runJob(words, ["a"], { splits: 0 })).rejects.toThrow("a whole number of at least 1");
});

test.each([[[]], [""]])("an input of %j gives nothing", async (input) => {
  expect((await runJob(words, input)).records).toEqual([]);
});

test("takes named inputs, as records or as the text of files", async () => {
  const orders = [{ user: 2 }, { user: 1 }];
  const joined = [
    { user: 1, name: "Ada" },
    { user: 2, name: null },
  ];
  expect((await runJob(ordersJoin, { users: [{ id: "1", name: "Ada" }], orders })).records).toEqual(joined);
  expect((await runJob(ordersJoin, { "users.csv": "id,name\n1,Ada\n", orders })).records).toEqual(joined);
  await expect(runJob(ordersJoin, { orders })).rejects.toThrow('input "users" has no files');
  await expect(runJob(ordersJoin, { users: ["id,name"], orders })).rejects.toThrow("rows as objects");
});

test.each([[[{ code: "DE", name: "Germany" }]], ["code,name\nDE,Germany\n"]])(
  "takes a side input",
  async (countries) => {
    const { text } = await runJob(revenue, "country,customer,revenue\nDE,a,1\nDE,b,2\n", { side: { countries } });
    expect(text).toBe("country,name,total,mean,customers\nDE,Germany,3,1.5,2\n");
  },
);

test("runs a chain, whose later stage may have a side input", async () => {
  const kept = defineJob({
    input: from(words),
    side: { wanted: csv() },
    map([word, count], emit, ctx) {
      if (ctx.side.wanted.some((row) => row.word === word)) emit(count, word);
    },
  });
  expect((await runJob(kept, ["a b b"], { side: { wanted: [{ word: "b" }] } })).records).toEqual([[2, "b"]]);
});

test("the parts of a range partition come in order", async () => {
  const lines = readFileSync("jobs/samples/sort/cities.txt", "utf8").trimEnd().split("\n");
  const { records } = await runJob(sort, lines, { splits: 3, settings: { reducers: 4 } });
  expect(records).toEqual(lines.toSorted((a, b) => Buffer.from(a).compare(Buffer.from(b))));
});

test("map sees the file and offset, and cannot change the test's records", async () => {
  const job = defineJob({
    map(record, emit, { file, offset }) {
      if (typeof record === "object") record.when = 0;
      emit([file, offset], null);
    },
    reducers: 0,
  });
  const given = [{ when: new Date(5) }];
  expect((await runJob(job, { "a.txt": "one\ntwo\n", b: given })).text).toBe("a.txt\t0\na.txt\t4\nb\t0\n");
  expect(given).toEqual([{ when: new Date(5) }]);
});

test("bad records and errors name the record", async () => {
  await expect(runJob(words, ["a", "bad"])).rejects.toThrow(/^input, record 1: no words/);
  await expect(runJob(words, { "log.txt": "a\nbad\n" })).rejects.toThrow(/^log.txt, byte 2: no words/);
  const { rejected } = await runJob(words, ["a", "bad"], { settings: { maxBadRecords: 1 } });
  expect(rejected).toEqual([{ reason: "no words", record: "bad" }]);
});

test("what the engine would refuse is refused", async () => {
  await expect(runJob(defineJob({ map: (line, emit) => emit(line, () => 1) }), ["a"])).rejects.toThrow("cannot cross");
  await expect(runJob(words, ["a\tb"])).rejects.toThrow("holds a tab");
});
