import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { csv } from "../../../../shared/api/formats.ts";
import { query } from "../../../support/duckdb.ts";
import { records } from "../pieces.ts";

const folder = mkdtempSync(join(tmpdir(), "fanfold-csv-"));
afterAll(() => rmSync(folder, { recursive: true }));

const text = fc.string({ unit: fc.constantFrom(...'xxxxxxxyé中😀 ,;\t"\\\n'), maxLength: 12 });
const cell = fc.tuple(text, fc.boolean());
const rows = fc.array(fc.tuple(fc.stringMatching(/^-?\d{1,6}(\.\d{1,12})?$/), cell, cell, cell), {
  minLength: 1500,
  maxLength: 1500,
});

test.each([
  [",", '"', "\n"],
  [";", '"', "\r\n"],
  ["\t", "\\", "\n"],
])("cells cut at %j and escaped by %j are those that DuckDB reads", async (delimiter, mark, end) => {
  const spell = ([inside, always]) =>
    always || /["\n]/.test(inside) || inside.includes(delimiter)
      ? `"${[...inside].map((letter) => (letter === '"' || letter === mark ? mark + letter : letter)).join("")}"`
      : inside;
  const [table] = fc.sample(rows, { seed: delimiter.charCodeAt(0), numRuns: 1 });
  const lines = [["n", "a", "b", "c"], ...table.map(([n, ...cells]) => [n, ...cells.map(spell)])];
  const content = lines.map((cells) => cells.join(delimiter) + end).join("");
  const path = join(folder, "table.csv");
  writeFileSync(path, content);
  const expected = await query(
    `SELECT n, coalesce(a, '') AS a, coalesce(c, '') AS c FROM read_csv('${path}', auto_detect = false, header = true,
     delim = '${delimiter}', quote = '"', escape = '${mark}', columns = { n: 'DOUBLE', a: 'TEXT', b: 'TEXT', c: 'TEXT' })`,
  );
  expect(expected).toHaveLength(1500);
  const format = csv({ escape: mark, decimal: ".", columns: { n: Number, a: String, c: String } });
  for (const splitSize of [undefined, 997]) expect(await records(format, content, { splitSize })).toEqual(expected);
});
