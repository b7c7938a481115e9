import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RunError } from "../../../shared/api/errors.ts";
import { optional, parquet } from "../../../shared/api/formats.ts";
import { query } from "../../support/duckdb.ts";
import { read, readPieces, records } from "./pieces.ts";

async function written(select, options = "") {
  const folder = await mkdtemp(join(tmpdir(), "fanfold-parquet-"));
  try {
    await query(`copy (${select}) to '${folder}/f' (format parquet ${options})`);
    return await readFile(`${folder}/f`);
  } finally {
    await rm(folder, { recursive: true });
  }
}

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

test("a missing column, a damaged file and a huge row group are refused by name", async () => {
  await expect(read(parquet({ columns: ["x"] }), groups)).rejects.toThrow(
    '/in/file: there is no column "x" among "id", "pad"',
  );
  for (const content of ["a,b\n1,2\n3,4\n", "x", groups.subarray(0, -9), Buffer.from(groups).fill(255, 4, 999)]) {
    await expect(read(parquet(), content)).rejects.toThrow("/in/file cannot be read as Parquet");
  }
  const huge = await written(
    `select ${Array.from({ length: 34 }, (_, at) => `true c${at}`)} from range(1000000)`,
    ", row_group_size 1000000",
  );
  await expect(read(parquet(), huge)).rejects.toThrow("past the limit of 256 MB");
});

test("a failure of the store stays a passing one", async () => {
  const onRead = (start) => {
    if (start < 100) throw new Error("socket hang up");
  };
  const error = await read(parquet(), groups, { onRead }).catch((thrown) => thrown);
  expect([error.message, error instanceof RunError]).toEqual(["socket hang up", false]);
});
