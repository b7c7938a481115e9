import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { optional } from "../../../../shared/api/column-types.ts";
import { csv } from "../../../../shared/api/formats.ts";
import { KB, MB } from "../../../../shared/base/units.ts";
import { everyCut, read, readPieces, records } from "../pieces.ts";

describe("at every split size", () => {
  test.each([
    [
      "quoted newlines",
      'a,b\n1,"c\nd\ne\n"\n2,f\n',
      [
        ["1", "c\nd\ne\n"],
        ["2", "f"],
      ],
    ],
    [
      "rows inside a quoted cell",
      'a,b\n1,"\n2,x\n""3"",y\n"\n4,z',
      [
        ["1", '\n2,x\n"3",y\n'],
        ["4", "z"],
      ],
    ],
    [
      "line ends kept in a cell",
      'a,b\r\n1,"x\r\n\ry\n"\r2,z\n',
      [
        ["1", "x\r\n\ry\n"],
        ["2", "z"],
      ],
    ],
    [
      "a quote inside a plain cell",
      'a,b\n5" disk,x\n"y\n",3"\n',
      [
        ['5" disk', "x"],
        ["y\n", '3"'],
      ],
    ],
    ["spaces around quotes", 'a,b\n "x, ""y""" , "p\nq" \n', [['x, "y"', "p\nq"]]],
    ["a title, and a header of two lines", '\ufeff5" report\n\n"a\n";b\n;\n中;😀\n', [["中", "😀"]]],
  ])("%s", async (_, content, rows) => {
    const whole = await read(csv(), content);
    expect(whole.map(({ record }) => record)).toEqual(rows.map(([a, b]) => ({ a, b })));
    for (const cuts of everyCut(content, [1, 99])) expect(await read(csv(), content, cuts)).toEqual(whole);
  });

  test("UTF-16", async () => {
    const content = Buffer.from('\ufeffa\tb\r\n"x\r\n\u2222"\ty\r\n', "utf16le");
    for (const cuts of everyCut(content, [3])) {
      expect(await records(csv({ encoding: "utf-16le" }), content, cuts)).toEqual([{ a: "x\r\n\u2222", b: "y" }]);
    }
  });

  test("any cells come back as they were quoted", async () => {
    const cell = fc.string({ unit: fc.constantFrom("x", "é", '"', ",", ";", "\n", "\r", " "), maxLength: 8 });
    const tables = fc.array(fc.record({ a: cell.map((text) => `${text}1`), b: cell }, { noNullPrototype: true }));
    const quote = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const property = fc.asyncProperty(tables, fc.integer({ min: 1, max: 40 }), async (rows, splitSize) => {
      const content = `a,b\n${rows.map(({ a, b }) => `${quote(a)},${quote(b)}\n`).join("")}`;
      expect(await records(csv(), content, { splitSize })).toEqual(rows);
    });
    await fc.assert(property, { seed: 2, numRuns: 150 });
  });

  test("even malformed text gives what it gives unsplit", async () => {
    const bodies = fc.string({ unit: fc.constantFrom("x", '"', ",", "\n", "\r", " "), maxLength: 40, size: "max" });
    const property = fc.asyncProperty(bodies, fc.integer({ min: 1, max: 12 }), async (body, splitSize) => {
      const outcome = (cuts) => read(csv(), `a,b\n${body}`, cuts).catch((error) => error.message);
      expect(await outcome({ splitSize })).toEqual(await outcome({}));
    });
    await fc.assert(property, { seed: 3, numRuns: 300 });
  });
});

test("a large file is shared evenly, and a cell may span many pieces", async () => {
  const rows = "1,abcde\n".repeat(32 * KB);
  const pieces = await readPieces(csv(), `id,name\n${rows}`, { splitSize: 128 * KB });
  expect(pieces.map((piece) => piece.length)).toEqual([16383, 16384, 1]);
  const long = await records(csv(), `id,name\n1,"${rows}"\n2,b\n`, { splitSize: 50 * KB });
  expect(long).toEqual([
    { id: "1", name: rows },
    { id: "2", name: "b" },
  ]);
});

test("a whole file is fetched once, gzip or not", async () => {
  for (const [path, content] of [
    ["/a.csv", 'a\n"1\n2"\n'],
    ["/a.csv.gz", gzipSync('a\n"1\n2"\n')],
  ]) {
    let reads = 0;
    expect(await records(csv(), content, { path, onRead: () => reads++ })).toEqual([{ a: "1\n2" }]);
    expect(reads).toBe(1);
  }
});

describe("files as people save them", () => {
  const rows = [
    { city: "Oslo", sum: "1" },
    { city: "Bern", sum: "2" },
  ];
  const saved = {
    semicolons: "city;sum\nOslo;1\nBern;2\n",
    tabs: "city\tsum\nOslo\t1\nBern\t2",
    bars: "city|sum\rOslo|1\rBern|2\r",
    "a BOM and quotes": '\ufeff"city","sum"\r\n"Oslo","1"\r\n"Bern","2"\r\n',
    "empty rows": "\n,\n city , sum \n\nOslo,1\n , \nBern,2\n\n\n",
    "a space after each comma": 'city, sum\nOslo, 1\nBern, "2"\n',
    "a comma after each cell": "city,sum,\nOslo,1,\nBern,2,\n",
    "a title": "Sales\ncity,sum\nOslo,1\nBern,2\n",
    "a padded title": "Sales;\n;\ncity;sum\nOslo;1\nBern;2\n",
    "a title with another delimiter": "Sales, by city\nExported today\n\ncity;sum\nOslo;1\nBern;2\n",
    "Excel's sep line": "sep=:\ncity:sum\nOslo:1\nBern:2\n",
  };
  test.each(Object.entries(saved))("%s", async (_, content) => {
    expect(await records(csv(), content)).toEqual(rows);
    expect(await records(csv({ columns: ["city", "sum"] }), content, { splitSize: 9 })).toEqual(rows);
  });

  test("columns are found in any order, case and spacing, below any title", async () => {
    const content = "From,January,to,March\nNOTE,x,Net Sum , City\nn,x,1,Oslo\n";
    expect(await records(csv({ columns: { city: String, netSum: Number } }), content)).toEqual([
      { city: "Oslo", netSum: 1 },
    ]);
    expect(await records(csv({ columns: ["ID"] }), "id,ID\n1,2\n")).toEqual([{ ID: "2" }]);
  });

  test("header: false, skip and ragged", async () => {
    expect(await records(csv({ header: false, columns: ["city", "sum"] }), "Oslo;1\nBern;2")).toEqual(rows);
    expect(await records(csv({ header: false }), "a,b")).toEqual([{ column1: "a", column2: "b" }]);
    expect(await records(csv({ skip: 1 }), '"x,y\ncity,sum\nOslo,1\nBern,2', { splitSize: 3 })).toEqual(rows);
    expect(await records(csv({ ragged: true }), "a,b\n1\n1,2,3")).toEqual([
      { a: "1", b: "" },
      { a: "1", b: "2" },
    ]);
  });

  test("odd headers", async () => {
    expect(await records(csv(), ",a\nx,y\nz,w")).toEqual([
      { column1: "x", a: "y" },
      { column1: "z", a: "w" },
    ]);
    expect(Object.entries((await records(csv(), "__proto__\nx"))[0])).toEqual([["__proto__", "x"]]);
    expect(await records(csv(), 'a\n""\n\nx')).toEqual([{ a: "" }, { a: "x" }]);
    expect(await records(csv(), "a,b\n")).toEqual([]);
  });
});

describe("faults", () => {
  test.each([
    [
      { columns: ["c"] },
      "a;b\n1;2",
      '/in/file, byte 0: there is no column "c" among "a", "b". Change csv({ columns })',
    ],
    [{ columns: ["a"] }, "a,a\n1,2", 'more than one column "a"'],
    [{}, "a,a\n1,2", 'two columns are named "a"'],
    [{}, "a;b,c\n1;2,3", "Set csv({ delimiter })"],
    [{}, "Sales,,\ncity,2025,2026\nOslo,1,2", "set csv({ skip })"],
    [{}, "Place,,Money\ncity,land,sum\nOslo,NO,1", "set csv({ skip })"],
    [{}, Buffer.from("caf\xe9\n1", "latin1"), "encoding"],
    [{}, `${"\n".repeat(200)}a\n1`, "no header in its first 128 lines"],
    [{}, 'a,b\n1,2\n3,"x\n5,6\n', "byte 8: a quote in this row is not closed before the end of the file"],
  ])("of the whole file: %j %j", async (options, content, message) => {
    await expect(read(csv(options), content)).rejects.toThrow(message);
  });

  test("a value far down in a column with no name is not dropped", async () => {
    const rows = await read(csv(), `a,b,\n${"1,2,\n".repeat(200)}1,2,5\n`);
    expect(rows.filter(({ problem }) => problem)).toMatchObject([{ record: "1,2,5" }]);
  });

  test("a quote that never closes is refused at the limit", async () => {
    const content = `a\n"${`${"x".repeat(KB)}\n`.repeat(33 * KB)}`;
    await expect(read(csv(), content, { splitSize: MB })).rejects.toThrow(
      "byte 2: a quote in this row is not closed within",
    );
  });

  test("bad rows keep their text and place, and cost no other row", async () => {
    const content = Buffer.from('a,b\nx,y,z\np,q,r\n"x"y,2\n"\n\xff",3\n4,5\n6,"7', "latin1");
    expect(await read(csv(), content)).toMatchObject([
      { offset: 4, record: "x,y,z", problem: expect.stringMatching(/3 cells, not 2.*ragged: true/) },
      { offset: 10, record: "p,q,r" },
      { offset: 16, record: '"x"y,2', problem: expect.stringContaining("malformed") },
      { offset: 23, problem: expect.stringContaining("encoding") },
      { record: { a: "4", b: "5" }, problem: undefined },
      { offset: 34, record: '6,"7', problem: expect.stringContaining("never closed") },
    ]);
  });
});

describe("typed cells", () => {
  const cell = async (type, text, options = {}) =>
    (
      await records(
        csv({ columns: { v: type }, ...options }),
        `k${options.delimiter ?? ","}v\nx${options.delimiter ?? ","}"${text}"`,
      )
    )[0].v;

  test.each([
    [Number, " -1.5e3 ", {}, -1500],
    [Number, "1.234", {}, 1.234],
    [Number, "1,234.50", {}, 1234.5],
    [Number, "1,234", { decimal: "." }, 1234],
    [Number, "−1.234,5", { decimal: "," }, -1234.5],
    [Number, "1\u00a0234\u00a0567", {}, 1234567],
    [Number, "0.125", { delimiter: ";" }, 0.125],
    [optional(Number), " ", {}, null],
    [optional(String), "", {}, null],
    [BigInt, "9007199254740993", {}, 9007199254740993n],
    [Boolean, "FALSE", {}, false],
    [Date, "2026-01-31", {}, new Date("2026-01-31T00:00Z")],
    [Date, "2026-01-31 09:30:01.25+05:30", {}, new Date("2026-01-31T04:00:01.250Z")],
    [Date, "01/02/2026", { dates: "dmy" }, new Date("2026-02-01T00:00Z")],
    [Date, "1/31/2026 12:05 AM", {}, new Date("2026-01-31T00:05Z")],
    [Date, "Jan 31, 2026", {}, new Date("2026-01-31T00:00Z")],
    [(text) => text.split("+"), "a+b", {}, ["a", "b"]],
  ])("reads case %#", async (type, text, options, value) => {
    expect(await cell(type, text, options)).toEqual(value);
  });

  test.each([
    [Number, "", {}, "optional(Number)"],
    [Number, "12,5", {}, '"12,5" in column v is not a number. For decimal commas set csv({ decimal: "," }).'],
    [Number, "1,234", {}, "two ways"],
    [Number, "1.234", { delimiter: ";" }, "two ways"],
    [Number, "12.5", { decimal: "," }, 'decimal: "."'],
    [Number, "0x10", {}, "not a number"],
    [Number, "$5", {}, "not a number"],
    [Number, "9007199254740993", {}, "BigInt"],
    [BigInt, "1.5", {}, "whole number"],
    [Boolean, "maybe", {}, "not true"],
    [Date, "01/02/2026", {}, 'csv({ dates: "dmy" })'],
    [Date, "31/01/2026", { dates: "mdy" }, "not a date"],
    [Date, "2026-02-30", {}, "not a date"],
    [Date, "01/02/26", { dates: "dmy" }, "not a date"],
    [Date, "46053", {}, "not a date"],
    [JSON.parse, "{", {}, "refused by the column's function"],
  ])("refuses case %#", async (type, text, options, message) => {
    await expect(cell(type, text, options)).rejects.toThrow(message);
  });
});
