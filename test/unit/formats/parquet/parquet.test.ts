import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, test } from "vitest";
import { optional } from "../../../../shared/api/column-types.ts";
import { parquet } from "../../../../shared/api/formats.ts";
import { RunError } from "../../../../shared/base/errors.ts";
import { parquetReader } from "../../../../shared/formats/parquet/reader.ts";
import { read, readPieces, records } from "../pieces.ts";
import { fixture, written } from "./parquet-files.ts";

const groups = await written(
  "select i::int id, repeat(md5(i::text), 3) pad from range(8192) t(i)",
  ", row_group_size 2048",
);
const ids = Array.from({ length: 8192 }, (_, id) => ({ id }));

test("each row group is read once, by one piece, with row numbers as offsets", async () => {
  for (const parts of [1, 3, 4, 50]) {
    const pieces = await readPieces(parquet({ columns: ["id"] }), groups, {
      splitSize: Math.ceil(groups.length / parts),
    });
    expect(pieces.flat().map(({ record }) => record)).toEqual(ids);
    expect(pieces.flat().map(({ offset }) => ({ id: offset }))).toEqual(ids);
    if (parts === 50) expect(pieces.map(({ length }) => length).filter(Boolean)).toEqual([2048, 2048, 2048, 2048]);
  }
});

test("only the columns asked for are fetched", async () => {
  let bytes = 0;
  await read(parquet({ columns: { ID: Number } }), groups, { onRead: (start, end) => (bytes += end - start) });
  expect(bytes).toBeLessThan(groups.length / 2);
});

test.each(["uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4_raw"])(
  "values of every type, under %s",
  async (codec) => {
    const select = `select 1::int i, 9007199254740993 big, 1.5::double d, -0.05::decimal(20,2) money, 'é' s, true b, null::int n,
    date '2026-01-31' as day, timestamp '2026-01-31 09:30:00' ts, '\\xFF'::blob raw, [1, 2] list, {'a': 'x'} struct`;
    expect(await records(parquet(), await written(select, `, compression ${codec}`))).toEqual([
      {
        ...{ i: 1, big: 9007199254740993n, d: 1.5, money: -0.05, s: "é", b: true, n: null },
        ...{ day: new Date("2026-01-31"), ts: new Date("2026-01-31T09:30Z"), raw: Uint8Array.of(255) },
        ...{ list: [1, 2], struct: { a: "x" } },
      },
    ]);
  },
);

test("typed columns convert, and what would change is a bad record", async () => {
  const file = await written(
    "select 7::bigint a, 12345678901234567890.10::decimal(38,2) b, 9007199254740993 c, null::int d",
  );
  const columns = { a: Number, b: String, c: BigInt, d: optional(Number) };
  expect(await records(parquet({ columns }), file)).toEqual([
    { a: 7, b: "12345678901234567890.10", c: 9007199254740993n, d: null },
  ]);
  await expect(records(parquet({ columns: { c: Number } }), file)).rejects.toThrow("in column c has more digits");
  await expect(records(parquet({ columns: { d: Number } }), file)).rejects.toThrow("optional(Number)");
});

test("a missing column and a damaged file are refused by name", async () => {
  await expect(read(parquet({ columns: ["x"] }), groups)).rejects.toThrow(
    '/in/file: there is no column "x" among "id", "pad"',
  );
  for (const content of ["a,b\n1,2\n3,4\n", "x", groups.subarray(0, -9), Buffer.from(groups).fill(255, 4, 999)]) {
    await expect(read(parquet(), content)).rejects.toThrow("/in/file cannot be read as Parquet");
  }
});

test("a failure of the store stays a passing one", async () => {
  const onRead = (start) => {
    if (start < 100) throw new Error("socket hang up");
  };
  const error = await read(parquet(), groups, { onRead }).catch((thrown) => thrown);
  expect([error.message, error instanceof RunError]).toEqual(["socket hang up", false]);
});

test("an optional column that a file lacks is null", async () => {
  const file = await written("select i::int id from range(2) t(i)");
  expect(await records(parquet({ columns: { note: optional(String), ID: optional(Number) } }), file)).toEqual([
    { note: null, ID: 0 },
    { note: null, ID: 1 },
  ]);
  expect(await records(parquet({ columns: { n: optional(Number) } }), file)).toEqual([{ n: null }, { n: null }]);
  await expect(read(parquet({ columns: { note: String } }), file)).rejects.toThrow('there is no column "note"');
});

test("an LZ4 column of nulls is read", async () => {
  expect(await records(parquet(), await fixture("lz4-null"))).toEqual([{ note: null }]);
});

test.each(["pages-v1", "pages-v2"])("%s: every encoding is read across pages and slices", async (name) => {
  const expected = Array.from({ length: 2100 }, (_, i) => {
    const text = i % 7 ? `é${i % 50}` : null;
    const list = i % 5 ? Array.from({ length: i % 4 }, (_, at) => (at === 1 ? null : i % 100)) : null;
    const flag = i % 3 === 0;
    return {
      plain: text,
      coded: text,
      lengths: text,
      prefixes: text,
      delta: BigInt(i),
      split: i % 9,
      flag,
      runs: flag,
      list,
    };
  });
  expect(await records(parquet(), await fixture(name))).toEqual(expected);
});

test.each(["pages-v1", "pages-v2"])("%s: a page that does not match its checksum is refused", async (name) => {
  const file = await fixture(name);
  file[file.indexOf("é1") + 2] ^= 2;
  await expect(read(parquet(), file)).rejects.toThrow("a page of column plain does not match its checksum");
});

test("a damaged byte anywhere gives records or an error that names the file", async () => {
  const whole = await written(
    "select i, [i::text, null] l, map{i: {'a': i % 2}} m from range(20) t(i)",
    ", compression uncompressed",
  );
  const damage = fc.asyncProperty(fc.nat(whole.length - 1), fc.nat(255), async (at, byte) => {
    const result = await read(parquet(), Buffer.from(whole).fill(byte, at, at + 1)).catch((error) => error);
    if (!Array.isArray(result)) expect(result.message).toMatch(/^\/in\/file cannot be read as Parquet/);
  });
  await fc.assert(damage, { seed: 1, numRuns: 500 });
});

/** Reads a file's first batch alone, and gives its first record and the size of each request made by then. */
async function firstBatch(file) {
  const requests: number[] = [];
  const source = {
    async *read(_, { start, end }) {
      requests.push(end - start);
      yield file.subarray(start, end);
    },
  };
  const piece = { path: "/in/file", size: file.length, version: "1", start: 0, end: file.length };
  for await (const batch of parquetReader(undefined).read(source, piece)) {
    batch.next();
    return { record: batch.record, requests };
  }
  throw new Error("no rows");
}

test("a row group of 34 million values is read", async () => {
  const names = Array.from({ length: 34 }, (_, at) => `c${at}`);
  const file = await written(
    `select ${names.map((name) => `true ${name}`)} from range(1000000)`,
    ", row_group_size 1000000",
  );
  expect((await firstBatch(file)).record).toEqual(Object.fromEntries(names.map((name) => [name, true])));
});

test("a large chunk is fetched in a few large windows, as its rows are needed", async () => {
  const data = Array.from({ length: 5000 }, (_, row) => `${row}`.padEnd(4000, "x"));
  const columnData = [{ name: "s", data, encoding: "PLAIN" as const }];
  const file = Buffer.from(parquetWriteBuffer({ columnData, codec: "UNCOMPRESSED", rowGroupSize: 5000 }));
  expect((await firstBatch(file)).requests).toEqual([64 * 1024, 16 * 1024 * 1024]);
  let requests = 0;
  const rows = await records(parquet(), file, { onRead: () => requests++ });
  expect(rows).toEqual(data.map((s) => ({ s })));
  expect(requests).toBe(3);
});

test("small row groups share their requests, and a long footer is cut among the pieces", async () => {
  const data = Array.from({ length: 6000 }, (_, id) => id);
  const columnData = ["id", "other"].map((name) => ({ name, data, type: "INT32" as const }));
  const file = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 3 }));
  let requests = 0;
  await read(parquet({ columns: ["id"] }), file, { onRead: () => requests++ });
  // The file's tail, the footer, and the data.
  expect(requests).toBe(3);
  const reads = await read(parquet({ columns: ["other"] }), file, { splitSize: 30_000 });
  expect(reads.map(({ record, offset }) => [record, offset])).toEqual(data.map((other) => [{ other }, other]));
});
