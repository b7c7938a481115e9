import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import * as api from "../../../../shared/api/index.ts";
import { Decimal } from "../../../../shared/api/values/decimal.ts";
import { openParts } from "../../../../shared/formats/writers.ts";
import { FileStore } from "../../../../shared/store/file/file-store.ts";
import { query } from "../../../support/duckdb.ts";
import { runInMemory } from "../../../support/run-in-memory.ts";
import { records as readBack } from "../pieces.ts";

const { bytes, csv, date, decimal, defineJob, int32, jsonl, list, optional, parquet, struct } = api;
const root = await mkdtemp(join(tmpdir(), "fanfold-parquet-"));
afterAll(() => rm(root, { recursive: true }));

async function write(format, records, flushes = true) {
  const store = new FileStore();
  const output = await mkdtemp(join(root, "out-"));
  const sink = await openParts(store, output, "part-r-00000", format, () => {}, root);
  try {
    for (const record of records) {
      sink.write(record);
      if (flushes && sink.full) await sink.flush();
    }
    const { files } = await sink.finish();
    for (const { name, ticket } of files) await store.publish(`${output}/${name}`, ticket);
    return { output, names: files.map(({ name }) => name), path: `${output}/${files[0]?.name}` };
  } catch (error) {
    await sink.abort();
    throw error;
  }
}

const COLUMNS = {
  s: optional(String),
  n: optional(Number),
  big: BigInt,
  flag: optional(Boolean),
  time: optional(Date),
  small: optional(int32),
  day: optional(date),
  d9: optional(decimal(9, 2)),
  d18: optional(decimal(18, 4)),
  d38: optional(decimal(38, 10)),
  blob: optional(bytes),
  tags: optional(list(optional(String))),
  grid: list(list(int32)),
  order: optional(struct({ id: BigInt, items: list(struct({ sku: String, price: optional(decimal(30, 2)) })) })),
};
const NULLS = Object.fromEntries(Object.keys(COLUMNS).map((name) => [name, null]));
const ROWS = [
  {
    s: "naïve 数据 🙂",
    n: -1.5,
    big: 2n ** 63n - 1n,
    flag: true,
    time: new Date("1969-12-31T23:59:59.123Z"),
    small: -(2 ** 31),
    day: new Date("1969-07-20"),
    d9: "-9999999.99",
    d18: "99999999999999.9999",
    d38: "-1234567890123456789012345678.0123456789",
    blob: new Uint8Array([0, 255]),
    tags: ["a", null, ""],
    grid: [[1, 2], [], [3]],
    order: {
      id: 7n,
      items: [
        { sku: "x", price: "1234567890123456789012345678.91" },
        { sku: "y", price: null },
      ],
    },
  },
  { ...NULLS, big: -(2n ** 63n), grid: [] },
  {
    ...NULLS,
    s: "",
    flag: false,
    big: 0n,
    d38: "0.5000000000",
    blob: new Uint8Array(),
    tags: [],
    grid: [[]],
    order: { id: 1n, items: [] },
  },
];

/** The rows above spell their decimals as strings, which an output takes too. */
function withDecimals(value) {
  if (typeof value === "string") return /^-?\d+\.\d+$/.test(value) ? new Decimal(value) : value;
  if (Array.isArray(value)) return value.map(withDecimals);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, withDecimals(field)]));
}

describe("every type", () => {
  test.each(["snappy", "zstd", "gzip", "none"])(
    "is read back by DuckDB and by Fanfold, with %s",
    async (compression) => {
      const { path } = await write(parquet({ columns: COLUMNS, compression }), ROWS);
      expect(await readBack(parquet({ columns: COLUMNS }), await readFile(path))).toEqual(withDecimals(ROWS));
      const exact = `d9::text as d9, d18::text as d18, d38::text as d38,
      "order"::struct(id bigint, items struct(sku text, price text)[]) as "order"`;
      const rows = await query(`select * replace (${exact}) from '${path}'`);
      expect(rows.map((row) => ({ ...row, blob: row.blob && new Uint8Array(row.blob) }))).toEqual(ROWS);
      const codec = compression === "none" ? "UNCOMPRESSED" : compression.toUpperCase();
      expect(await query(`select distinct compression from parquet_metadata('${path}')`)).toEqual([
        { compression: codec },
      ]);
    },
  );

  test("has its schema in an empty part", async () => {
    const { path } = await write(parquet({ columns: COLUMNS }), []);
    expect(await query(`from '${path}'`)).toEqual([]);
    expect((await query(`describe from '${path}'`)).map((column) => column.column_type).join(" | ")).toBe(
      "VARCHAR | DOUBLE | BIGINT | BOOLEAN | TIMESTAMP WITH TIME ZONE | INTEGER | DATE | DECIMAL(9,2) | DECIMAL(18,4) | " +
        "DECIMAL(38,10) | BLOB | VARCHAR[] | INTEGER[][] | STRUCT(id BIGINT, items STRUCT(sku VARCHAR, price DECIMAL(30,2))[])",
    );
  });

  test.each([
    ["csv", csv({ escapeFormulas: false }), csv],
    ["jsonl", jsonl(), jsonl],
  ])("is read from what %s() writes", async (_, output, input) => {
    const { path } = await write(output, ROWS.slice(0, 2));
    expect(await readBack(input({ columns: COLUMNS }), await readFile(path))).toEqual(withDecimals(ROWS.slice(0, 2)));
  });
});

test("values of another JavaScript type are taken where nothing is in doubt", async () => {
  const columns = { big: BigInt, n: Number, day: date, price: decimal(9, 2) };
  const records = [
    [-(2 ** 53 - 1), 3n, "2024-02-29", 0.1 + 0.2],
    [2 ** 32, 0, new Date(-1), 1.005],
    [-1, 0, "0001-01-01", "-2.675"],
    [0, 0, "1970-01-01", 5n],
    [0, 0, "1970-01-01", 1e-7],
  ];
  const { path } = await write(parquet({ columns }), records);
  expect(
    (await query(`select concat_ws(' ', big, n, day, price) line from '${path}'`)).map(({ line }) => line),
  ).toEqual([
    "-9007199254740991 3.0 2024-02-29 0.30",
    "4294967296 0.0 1969-12-31 1.01",
    "-1 0.0 0001-01-01 -2.68",
    "0 0.0 1970-01-01 5.00",
    "0 0.0 1970-01-01 0.00",
  ]);
});

test.each([
  [String, 1, "1 in column c is not a string"],
  [String, null, "optional(String)"],
  [String, "\ud800", "half of a surrogate pair"],
  [Number, "1", '"1" in column c is not a number'],
  [Number, 2n ** 60n, "more digits than a Number holds"],
  [BigInt, 1.5, "1.5 in column c is not a bigint"],
  [BigInt, 2 ** 53, "is not a bigint"],
  [BigInt, 2n ** 63n, "does not fit 64 bits"],
  [Boolean, 0, "is not true or false"],
  [Date, new Date(Number.NaN), "is not a valid Date"],
  [int32, 2 ** 31, "32 bits"],
  [date, "2026-02-30", "a day such as"],
  [decimal(4, 2), 99.995, "more than 2 digits before the point"],
  [decimal(4, 2), "1e999999999", "of at most 1000 digits"],
  [decimal(4, 2), Number.NaN, "is not a decimal number"],
  [decimal(4, 2), "", "is not a decimal number"],
  [bytes, "abc", "is not a Uint8Array"],
  [list(String), "abc", "is not an array"],
  [list(struct({ a: int32 })), [{ a: 1 }, { a: "2" }], '"2" in column c[].a is not a number'],
  [struct({ constructor: String }), {}, "undefined in column c.constructor is not allowed"],
])("a value of the wrong type is refused: %#", async (type, value, message) => {
  await expect(write(parquet({ columns: { c: type } }), [{ c: value }])).rejects.toThrow(message);
});

test("the run's error names the column and the key", async () => {
  const job = defineJob({
    map: (word, emit) => emit(word, word === "pear" ? "many" : 1),
    output: parquet({ columns: { word: String, hits: BigInt } }),
  });
  await expect(runInMemory(job, { a: "fig\npear\n" })).rejects.toThrow(/pear.*"many" in column hits is not a bigint/s);
});

test.each([
  [{}, "needs columns"],
  [{ columns: ["a"] }, "names with types"],
  [{ columns: { a: (cell) => cell } }, "names with types"],
  [{ columns: { a: decimal(39, 0) } }, "up to 38 digits"],
  [{ columns: { a: struct({}) } }, "names with types"],
  [{ columns: { a: String }, gzip: true }, "gzip"],
  [{ columns: { a: String }, partitionBy: ["b"] }, "not among its columns"],
  [{ columns: { a: String }, partitionBy: ["a"] }, "all its columns"],
  [{ columns: { a: list(String), b: String }, partitionBy: ["a"] }, "cannot hold list"],
  [{ columns: { _a: String, b: String }, partitionBy: ["_a"] }, "Rename"],
])("options are checked: %#", async (options, message) => {
  await expect(write(parquet(options), [])).rejects.toThrow(message);
});

test("row groups are stored as they fill, with statistics, and do not depend on when the task flushes", async () => {
  const columns = { id: BigInt, text: String, kind: optional(String), odd: Boolean, ids: list(int32) };
  function* rows() {
    // One object serves for all, as a job's may.
    const row = {};
    for (let id = 0; id < 140_000; id++) {
      yield Object.assign(row, {
        id,
        text: `${id}`.padStart(220, "x"),
        kind: id % 5 ? `k${id % 300}` : null,
        odd: id % 2 === 1,
        ids: id % 3 ? [id, -id] : [],
      });
    }
  }
  const { path } = await write(parquet({ columns }), rows());
  const groups =
    await query(`select stats_min_value::int "min", stats_max_value::int "max", row_group_num_rows::int "rows"
    from parquet_metadata('${path}') where path_in_schema = 'id'`);
  expect(groups).toEqual([
    { min: 0, max: groups[0].rows - 1, rows: groups[0].rows },
    { min: groups[0].rows, max: 139_999, rows: 140_000 - groups[0].rows },
  ]);
  const right = `text = lpad(id::text, 220, 'x') and kind is not distinct from (case when id % 5 > 0 then 'k' || id % 300 end)
    and odd = (id % 2 = 1) and ids = (case when id % 3 > 0 then [id, -id] else [] end)`;
  expect(await query(`select count(distinct id) n from '${path}' where ${right}`)).toEqual([{ n: 140_000n }]);
  const unflushed = await write(parquet({ columns }), rows(), false);
  expect((await readFile(unflushed.path)).equals(await readFile(path))).toBe(true);
});

test("statistics never make a reader skip a row that matches", async () => {
  const long = "é".repeat(100);
  const columns = { s: String, n: Number, d: decimal(38, 0), big: BigInt };
  const records = [
    ["\uffff", 1, "-1", -1],
    [`🙂${long}`, Number.NaN, "1e30", 2 ** 31],
    [long, 2, "-1e30", -(2 ** 32)],
  ];
  const { path } = await write(parquet({ columns }), records);
  const huge = `1${"0".repeat(30)}`;
  for (const test of [
    `s = '🙂${long}'`,
    `s = '${long}'`,
    "n > 5",
    `d = ${huge}`,
    `d = -${huge}`,
    "big > 0",
    "big < -1",
  ]) {
    expect(await query(`select count(*) n from '${path}' where ${test}`), test).toEqual([{ n: 1n }]);
  }
});

test("the bounds of each kind of column are DuckDB's least and greatest, over several pages", async () => {
  const { float32, uint32, uint64, uuid } = api;
  const scattered = (at) => Math.imul(at + 1, 0x9e3779b1);
  const kinds = {
    small: [int32, scattered],
    unsigned: [uint32, (at) => scattered(at) >>> 0],
    big: [BigInt, (at) => BigInt(scattered(at)) * 3n ** 19n],
    huge: [uint64, (at) => BigInt(scattered(at) >>> 0) << 32n],
    single: [float32, (at) => scattered(at) >> 12],
    double: [Number, (at) => scattered(at) / 8],
    wide: [decimal(38, 0), (at) => BigInt(scattered(at)) * 10n ** 27n],
    flag: [Boolean, (at) => at % 2 === 0],
    id: [uuid, (at) => `${(scattered(at) >>> 0).toString(16).padStart(8, "0")}-0000-0000-0000-000000000000`],
    text: [String, (at) => `${"x".repeat(15 + (at % 3))}${(scattered(at) >>> 0).toString(36)}${"é".repeat(at % 2)}`],
    few: [String, (at) => "ab".slice(0, 1 + (at % 2))],
  };
  const columns = Object.fromEntries(Object.entries(kinds).map(([name, [type]]) => [name, optional(type)]));
  // The last page has only nulls.
  const records = Array.from({ length: 140_000 }, (_, at) =>
    Object.values(kinds).map(([, value]) => (at % 7 === 0 || at > 100_000 ? null : value(at))),
  );
  const { path } = await write(parquet({ columns }), records);
  for (const name of Object.keys(kinds)) {
    const stated = `select stats_min_value "min", stats_max_value "max" from parquet_metadata('${path}') where path_in_schema = '${name}'`;
    // The filter keeps DuckDB from taking its answer from those very bounds.
    expect(await query(stated), name).toEqual(
      await query(
        `select min("${name}")::text "min", max("${name}")::text "max" from (from '${path}' where random() < 2)`,
      ),
    );
  }
});

test("a long value that has no shorter upper bound is its own", async () => {
  const { path } = await write(parquet({ columns: { blob: bytes } }), [[Buffer.alloc(300, 0xff)], [Buffer.of(1)]]);
  expect(await query(`select count(*) n from '${path}' where blob = unhex(repeat('ff', 300))`)).toEqual([{ n: 1n }]);
});

test("a row of several megabytes is written between small ones", async () => {
  const lengths = [1, 200_000, 0, 9_000_000, 3];
  const records = lengths.map((length, id) => ({ text: "x".repeat(length), id }));
  const { path } = await write(parquet({ columns: { text: String, id: int32 } }), records);
  expect(await query(`select id, length(text)::int size from '${path}' where replace(text, 'x', '') = ''`)).toEqual(
    lengths.map((size, id) => ({ id, size })),
  );
});

describe("partitionBy", () => {
  const values = [
    "a/b",
    "k=v",
    "100%",
    "%2F",
    "New York",
    "数据",
    "..",
    "a+b",
    'q"\\\n',
    "__HIVE_DEFAULT_PARTITION__",
    null,
  ];
  const records = values.map((city, n) => ({ n, city, dt: "2026-01-31" }));
  const columns = { dt: date, city: optional(String), n: int32 };
  const partitionBy = ["dt", "city"];

  test.each([
    ["parquet", parquet({ columns, partitionBy })],
    ["csv", csv({ partitionBy })],
    ["csv", csv({ columns, partitionBy })],
    ["jsonl", jsonl({ partitionBy })],
  ])("moves fields out of %s parts into folders that DuckDB reads", async (extension, format) => {
    const { output, names } = await write(format, records);
    expect(names.map((name) => name.replace(/^dt=2026-01-31\/city=|\/part-r-00000\.\w+$/g, ""))).toEqual([
      ...["a%2Fb", "k%3Dv", "100%25", "%252F", "New York", "数据", "..", "a+b", "q%22%5C%0A"],
      ...["%5F_HIVE_DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__"],
    ]);
    const read = `read_${extension === "jsonl" ? "json" : extension}('${output}/*/*/*.${extension}'`;
    expect(await query(`select n::int n, city, dt::text dt from ${read}) order by n`)).toEqual(records);
    expect(Object.keys((await query(`from ${read}, hive_partitioning = false)`))[0])).toEqual(["n"]);
  });

  test("names a folder by its column's type", async () => {
    const time = new Date("2026-01-31T09:30:00Z");
    const format = parquet({
      columns: { a: date, b: Date, c: decimal(5, 2), d: String, n: Number },
      partitionBy: ["a", "b", "c", "d"],
    });
    expect((await write(format, [[time, time, 1.5, "", 1]])).names).toEqual([
      "a=2026-01-31/b=2026-01-31 09%3A30%3A00/c=1.50/d=__HIVE_DEFAULT_PARTITION__/part-r-00000.parquet",
    ]);
  });

  test.each([
    [jsonl({ partitionBy: ["dt"] }), { day: 1 }, "no field dt"],
    [jsonl({ partitionBy: ["dt"] }), ["a", 1], "to be an object"],
    [jsonl({ partitionBy: ["dt"] }), { dt: {} }, "cannot name a folder"],
    [jsonl({ partitionBy: ["dt"] }), { dt: "x".repeat(300) }, "longer than 255 bytes"],
    [parquet({ columns, partitionBy }), { dt: "monday", n: 1 }, '"monday" in column dt'],
    [parquet({ columns, partitionBy }), { dt: null, n: 1 }, "optional(date)"],
  ])("refuses what cannot be a folder: %#", async (format, record, message) => {
    await expect(write(format, [record])).rejects.toThrow(message);
  });

  test("keeps each folder's rows in order when they wait on disk", async () => {
    const rows = Array.from({ length: 60_000 }, (_, n) => ({ n, k: n % 100 === 0 ? n % 7 : 9, pad: "x".repeat(300) }));
    const { output } = await write(parquet({ columns: { k: int32, n: int32, pad: String }, partitionBy: ["k"] }), rows);
    const ordered = `select n, k, n > coalesce(lag(n) over (partition by k order by file_row_number), -1) rises
      from read_parquet('${output}/*/*.parquet', file_row_number = true)`;
    const right = "rises and k = (case when n % 100 = 0 then n % 7 else 9 end)";
    expect(await query(`select count(*) n from (${ordered}) where ${right}`)).toEqual([{ n: 60_000n }]);
  });
});
