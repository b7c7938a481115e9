import fc from "fast-check";
import { expect, test } from "vitest";
import { int32, optional } from "../../../../shared/api/column-types.ts";
import { csv } from "../../../../shared/api/formats.ts";
import { records } from "../pieces.ts";
import { bothWays, NUMBER_TEXT } from "../text/both-ways.ts";

const WORDS = [
  "a",
  "b",
  "c",
  "ab",
  "Total",
  " total:",
  "Grand total",
  "SUB-TOTAL",
  "subtotals",
  "NA",
  "-1",
  "#x",
  "",
  "",
];
const text = fc.oneof(
  fc.constantFrom(...WORDS),
  NUMBER_TEXT,
  fc.string({ unit: fc.constantFrom(...'xya"",;\\ \t\n\ré中😀\u00a0\u3000\ufeff\u2003\u1680'), maxLength: 4 }),
  fc.string({ unit: fc.constantFrom(..."xxxé😀"), minLength: 10, maxLength: 70 }),
);
const cell = fc.oneof(
  text,
  { weight: 8, arbitrary: text.map((inside) => inside.replace(/[",;\r\n]/g, "")) },
  { weight: 3, arbitrary: text.map((inside) => `"${inside.replaceAll('"', '""')}"`) },
);
const row = fc.oneof(
  { weight: 8, arbitrary: fc.array(cell, { minLength: 3, maxLength: 3 }) },
  fc.array(cell, { maxLength: 5 }),
  fc.tuple(
    fc.constantFrom("a", " a", "a ", '"a"', "\ufeffa", "a\u00a0", "", '"a"""'),
    fc.constant("b"),
    fc.constantFrom("c", ""),
  ),
);
const seldom = (given) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, given);
const options = fc.record(
  {
    columns: fc.constantFrom(
      ["c", "b"],
      { b: Number },
      { c: optional(Number), b: optional(String), gone: optional(Number), dt: String },
      { b: optional(int32), c: (cell) => cell.length },
    ),
    quote: seldom(fc.boolean()),
    escape: seldom(fc.constantFrom("\\", '"')),
    comment: seldom(fc.constantFrom("#", "ab", "é")),
    nulls: seldom(fc.constantFrom(["NA"], ["-1", ""])),
    decimal: seldom(fc.constantFrom(".", ",")),
    ragged: seldom(fc.boolean()),
    totals: seldom(fc.constantFrom("skip", "keep")),
    emptyRows: seldom(fc.constant("keep")),
    encoding: seldom(fc.constant("latin1")),
  },
  { requiredKeys: [] },
);

test("picked rows are what the reader's rules make of them, in every dialect", async () => {
  const header = fc.constantFrom(["a", "b", "c"], ["", "b", "c"], ["a", "b", ""], ['"a"""', "b", "c"], undefined);
  let picked = 0;
  const property = fc.asyncProperty(
    fc.tuple(header, fc.array(row, { maxLength: 30, size: "max" }), options),
    fc.tuple(fc.constantFrom(",", ",", ", ", ";", "\t", " ", "§"), fc.constantFrom("\n", "\r\n", "\r"), fc.boolean()),
    fc.integer({ min: 100, max: 1500 }),
    async ([names, rows, given], [between, end, ended], splitSize) => {
      const content = [names ?? [1, 2, 3], ...rows].map((cells) => cells.join(between)).join(end) + (ended ? end : "");
      const format = csv({ ...given, delimiter: between[0], header: names !== undefined, skip: 0 });
      picked += await bothWays(format, content, { splitSize, path: "/in/dt=7/file" });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 800 });
  expect(picked).toBeGreaterThan(1000);
});

test.each(["\n", "\r\n", "\r"])("many windows, full slots, long and damaged lines, with %j", async (end) => {
  const rows = (count, make) => Buffer.from(Array.from({ length: count }, (_, at) => make(at) + end).join(""));
  const content = Buffer.concat([
    rows(1, () => "a,b"),
    rows(20_000, (at) => `${at % 10},`),
    rows(3000, (at) => `é${at},"😀 ""${at}"""`),
    Buffer.of(0x78, 0x2c, 0xff, 0x0a),
    rows(2, (at) => `long,${"y".repeat(900_000 + at * 300_000)}`),
    rows(3000, (at) => `${at},"x${at % 7 ? "" : end}y"`),
  ]);
  expect(await bothWays(csv(), content)).toBeGreaterThan(20_000);
});

test("a column's name is never code", async () => {
  const names = ["__proto__", 'a": process.exit(), "b', "x\\", "\u2028}", "constructor", "7"];
  const header = names.map((name) => `"${name.replaceAll('"', '""')}"`).join();
  const [, record] = await records(csv({ columns: names }), `${header}\n${"1,2,3,4,5,6\n".repeat(2)}`);
  expect(Object.entries(record)).toEqual(
    Object.entries(Object.fromEntries(names.map((name, at) => [name, `${at + 1}`]))),
  );
});
