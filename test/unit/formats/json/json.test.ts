import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { optional } from "../../../../shared/api/column-types.ts";
import { json, jsonl } from "../../../../shared/api/formats.ts";
import { MB } from "../../../../shared/base/units.ts";
import { read, records } from "../pieces.ts";

test("Firehose's values are read back to back, and jsonl() names json()", async () => {
  const content = gzipSync('{"n":1}{"n":2}{"n":3}');
  const cuts = { path: "/in/s-1-2026-01-01", splitSize: 5 };
  expect(await records(json(), content, cuts)).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  await expect(records(jsonl(), content, cuts)).rejects.toThrow("json() reads");
});

test("any values come back, from an array or from a field, at any read size", async () => {
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.string({ unit: fc.constantFrom(...'"\\[]{},é') }));
  const property = fc.asyncProperty(
    fc.array(value),
    value,
    fc.nat(2),
    fc.integer({ min: 1, max: 9 }),
    async (all, other, indent, readSize) => {
      const written = (document: unknown) => JSON.stringify(document, null, indent);
      const expected = await records(jsonl(), all.map((one) => JSON.stringify(one)).join("\n"));
      expect(await records(json(), `\ufeff${written(all)}`, { readSize })).toEqual(expected);
      const document = written({ x: { b: [0] }, y: other, a: { z: other, b: all }, b: [1] });
      expect(await records(json({ path: "a.b" }), document + document, { readSize })).toEqual([
        ...expected,
        ...expected,
      ]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("scalars, large whole numbers, a dotted name and another encoding", async () => {
  expect(await records(json(), '1 "a"null[[2]]9007199254740993')).toEqual([1, "a", null, [2], 9007199254740993n]);
  expect(await records(json({ path: "a.b" }), '{"\\u0061.b":[1]}')).toEqual([1]);
  expect(await records(json({ encoding: "utf-16le" }), Buffer.from('\ufeff["é"]', "utf16le"), { readSize: 1 })).toEqual(
    ["é"],
  );
});

test("a file that is cut anywhere fails", async () => {
  const content = '{"Records":[{"a":"\\""},12],"z":1}';
  for (let length = 1; length < content.length; length++) {
    await expect(read(json({ path: "Records" }), content.slice(0, length))).rejects.toThrow("the file ends before");
  }
});

test.each(["[1 2]", "[1,]", "[,1]", "{},{}", "[1}", "// note\n[1]", '{"a":"x\n{"a":1}'])(
  "%j fails",
  async (content) => {
    await expect(read(json(), content)).rejects.toThrow(/^\/in\/file, byte \d/);
  },
);

test("a broken element, or a document with no such array, is one bad record", async () => {
  expect(await read(json({ path: "r" }), '{"r":[{a},2]}{"R":[3]}[4]')).toMatchObject([
    { record: "{a}", offset: 6, problem: expect.stringContaining("not JSON") },
    { record: 2, problem: undefined },
    { offset: 13, problem: expect.stringContaining('Its fields are "R"') },
    { offset: 22, problem: expect.stringContaining("not an object") },
  ]);
});

test("a document too large for one record, or without the columns, names path", async () => {
  const content = `{"other":"${"x".repeat(32 * MB)}","r":[1]}`;
  await expect(read(json(), content)).rejects.toThrow("json({ path");
  expect(await records(json({ path: "r" }), content)).toEqual([1]);
  await expect(records(json({ columns: ["n"] }), '{"r":[{"n":1}]}')).rejects.toThrow('json({ path: "r" })');
});

test("columns select, check and type fields", async () => {
  const columns = { id: BigInt, at: Date, tags: Array, note: optional(String), dt: String };
  const content =
    '[{"id":1,"at":"2026-01-31","tags":[1],"x":0},{"id":1.5},{"id":null},{"id":1,"at":"2026-01-31","tags":"a"},3]';
  const [good, ...bad] = await read(json({ columns }), content, { path: "/t/dt=1/a" });
  expect(good!.record).toEqual({ id: 1n, at: new Date("2026-01-31"), tags: [1], note: null, dt: "1" });
  const reasons = ["not a whole number", "optional(BigInt)", "not an Array", "not an object"];
  expect(bad.map(({ problem }) => problem)).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
});
