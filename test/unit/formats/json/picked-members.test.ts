import fc from "fast-check";
import { expect, test } from "vitest";
import { optional } from "../../../../shared/api/column-types.ts";
import { jsonl } from "../../../../shared/api/formats.ts";
import { read } from "../pieces.ts";
import { bothWays, NUMBER_TEXT } from "../text/both-ways.ts";

const RUNS = 400;
const space = fc.constantFrom("", "", "", " ", "\t ");
const key = fc.constantFrom(
  "a",
  "a",
  "b",
  "b",
  "userId",
  "user_id",
  "USER ID",
  "é",
  "e\u0301",
  "É",
  "\\u0061",
  "\u212a",
  "",
  "x",
  "__proto__",
);
const value = fc.oneof(
  NUMBER_TEXT.filter((text) => /^-?[1-9][\d.]*$|^-0|e\d/.test(text)),
  fc.jsonValue({ maxDepth: 2 }).map((any) => JSON.stringify(any)),
  fc.string({ unit: fc.constantFrom(...'xxxx1 é😀"\\\n'), maxLength: 40 }).map((text) => JSON.stringify(text)),
  fc.constantFrom(
    "null",
    "true",
    "false",
    '"12"',
    '""',
    '"\\ud83d\\u00E9\\/"',
    "[ ]",
    '{ "n" : [ 1 , 12345678901234567890 ] }',
  ),
  fc.constant(`${"[".repeat(70)}${"]".repeat(70)}`),
);
const object = fc
  .tuple(space, fc.array(fc.tuple(key, value), { minLength: 1, maxLength: 5 }))
  .map(([gap, members]) =>
    ["", "{", members.map(([name, text]) => `"${name}"${gap}:${gap}${text}`).join(`${gap},${gap}`), "}", ""].join(gap),
  );
/** With one character put in, taken out or changed. */
const damaged = fc
  .tuple(object, fc.nat(), fc.constantFrom("", ...'{}[]",:\\0-+.eu \t\0\x1f\x7f\u00a0\ufeff\f'), fc.nat(1))
  .map(([line, at, put, cut]) => [...line].toSpliced(at % line.length, cut, put).join(""));
const lines = fc.array(fc.oneof({ weight: 5, arbitrary: object }, damaged, space), { maxLength: 20, size: "max" });

test("picked members are what parsing the whole line gives", async () => {
  const columns = fc.constantFrom(
    ["a"],
    ["b"],
    { a: optional(Number), userId: optional(String) },
    { b: optional(String), x: optional(Number) },
    ["b", "userId"],
    { a: Number },
    { b: optional(String), userId: optional(Number), dt: Number },
    { é: optional(String), k: optional(Object), ["__proto__"]: optional(BigInt), a: optional(Boolean) },
  );
  let picked = 0;
  const property = fc.asyncProperty(lines, columns, fc.constantFrom("\n", "\r\n", "\r"), async (all, wanted, end) => {
    picked += await bothWays(jsonl({ columns: wanted }), all.join(end), { path: "/in/dt=7/file" });
  });
  await fc.assert(property, { seed: 1, numRuns: RUNS });
  expect(picked).toBeGreaterThan(250);
});

test("a line is a bad record just if JSON.parse refuses it, though the fault is in no wanted field", async () => {
  const parses = (line) => {
    try {
      return Boolean(JSON.parse(line));
    } catch {
      return false;
    }
  };
  const property = fc.asyncProperty(fc.array(damaged, { maxLength: 20, size: "max" }), async (inner) => {
    const all = inner.map((text) => `{"n":1,"other":${text}}`);
    const reads = await read(jsonl({ columns: { n: Number } }), all.join("\n"));
    expect(reads.map(({ problem }) => problem === undefined)).toEqual(all.map(parses));
  });
  await fc.assert(property, { seed: 2, numRuns: RUNS });
});

test("many windows, full slots and very wide objects", async () => {
  const columns = Object.fromEntries([..."abcdefgh"].map((name) => [name, optional(Number)]));
  const wide = JSON.stringify(Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`k${at}`, at])));
  const narrow = Array.from({ length: 10_000 }, (_, at) => `{"${"abc"[at % 3]}":${at}}`);
  expect(await bothWays(jsonl({ columns }), [...narrow, wide, '{"h":1}'].join("\n"))).toBe(10_001);
});
