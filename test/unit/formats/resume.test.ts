import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, test } from "vitest";
import { csv, json, jsonl, parquet, text } from "../../../shared/api/formats.ts";
import { KB } from "../../../shared/base/units.ts";
import { readerFor } from "../../../shared/formats/readers.ts";
import { everyCut, read, readPieces } from "./pieces.ts";

const seen: string[] = [];
const columns = { a: (cell: string) => seen.push(cell) && cell };
const rows = '\ufeffa,b\r\n1,"x\n5,y"\r\n2,é\n3,"\n"\n';
const groups = parquetWriteBuffer({ columnData: [{ name: "a", data: [..."12345"], type: "STRING" }], rowGroupSize: 3 });

test.each([
  ["text", text(), "\ufeffa\r\nb\r\rc"],
  ["UTF-16", text({ encoding: "utf-16le" }), Buffer.from("\ufeffa\r\nb\nc", "utf16le")],
  ["delimited text", text({ delimiter: "aa" }), "\ufeffbaaaaacaad"],
  ["multiline text", text({ recordStart: /^a/ }), "\ufeffb\na\nb\na"],
  ["JSON", json({ columns }), '[{"a":1},{"a":2}]{"a":3}'],
  ["CSV", csv({ columns }), rows],
  ["gzipped CSV", csv({ columns }), gzipSync(rows)],
  ["JSON Lines", jsonl({ columns }), '{"a":1}\n\n{"a":2}\n{"a":3}'],
  ["Parquet", parquet({ columns }), new Uint8Array(groups)],
])("a piece of %s resumes at any of its records, and converts none before it", async (_, format, content) => {
  for (const cuts of [...everyCut(content, [7])].filter((_, at) => at < 8 || at % 23 === 0)) {
    for (const [index, all] of (await readPieces(format, content, cuts)).entries()) {
      for (const [at, { offset }] of all.entries()) {
        seen.length = 0;
        expect(await read(format, content, { ...cuts, resume: { index, from: offset } })).toEqual(all.slice(at));
        expect(seen).toHaveLength(format.kind === "text" ? 0 : all.length - at);
      }
    }
  }
});

test("small pieces of a file cost little more than their size, and share one fetch of its head", async () => {
  const data = Buffer.from(`a,b\n${"12345,abcdefghijklm\n".repeat(200_000)}`);
  const reader = await readerFor(csv());
  let fetched = 0;
  let found = 0;
  const source = {
    async *read(_: string, { start, end }: { start: number; end: number }) {
      fetched += end - start;
      yield data.subarray(start, end);
    },
  };
  for (let start = 40_000; start <= 3_600_000; start += 40_000) {
    const piece = { path: "/in/a", size: data.length, start, end: start + 4000 };
    for await (const batch of reader.read(source, piece)) while (batch.next()) found++;
  }
  expect(found).toBe(90 * 200);
  expect(fetched).toBeLessThan(90 * 4520 + 73 * KB);
});
