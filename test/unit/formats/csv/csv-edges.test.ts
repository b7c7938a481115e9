import { describe, expect, test } from "vitest";
import { csv } from "../../../../shared/api/formats.ts";
import { KB, MB } from "../../../../shared/base/units.ts";
import { everyCut, read, records } from "../pieces.ts";

describe("lines above the header", () => {
  const log = "#Version: 1.0\n#Fields: date bytes\n2026-01-01\t10\n";

  test.each([
    [{}, log],
    [{ skip: 1 }, log],
    [{ header: false }, log],
    [{ columns: ["date"] }, log],
    [{}, "#Version: 1.0\n#Fields: method host\nGET\tone\nPUT\ttwo\n"],
    [{}, "#separator \\x09\n#fields\tts\tuid\n1\tC\n"],
  ])("a log's directives are refused, with the options that read it: %j %j", async (options, content) => {
    await expect(read(csv(options), content)).rejects.toThrow("csv({ skip: 2, header: false, columns, delimiter })");
    expect(await records(csv({ skip: 2, header: false, columns: ["a", "b"], delimiter: "\t" }), log)).toEqual([
      { a: "2026-01-01", b: "10" },
    ]);
  });

  test.each([
    "# exported today\nname\nAda\n",
    "# made by a tool, today\nname,city\nAda,Oslo\n",
    "// a,b\n// c,d\nname,city\nAda,Oslo\n",
    "Sales, by city\ncity,sum\nOslo,1\n",
    "Exported:,2026-01-01\ncity,sum\nOslo,1\n",
    "Report,Sales\n\ncity,sum\nOslo,1\n",
    "Sales report\n\ncity\nOslo\n",
    "Readings\n1\t2\n3\t4\n",
    "Sales\ncity;2025\nOslo;1\n",
  ])("%j is refused", async (content) => {
    await expect(read(csv(), content)).rejects.toThrow("Set csv({ skip })");
  });

  test.each([
    ["#id,name\nx,Ada\ny,Bob\n", ["#id", "name"]],
    ["#,name\n1,Ada\n", ["#", "name"]],
    ["# x,y\n1,2\n", ["# x", "y"]],
    ["# of items\n1\n", ["# of items"]],
    ["#color,name\n#fff,white\n", ["#color", "name"]],
    ["name,score\nBob,absent\nAda,5\n", ["name", "score"]],
    ["note\nplain\na;b\n", ["note"]],
    ["# one\n# two\nname,city\nAda,Oslo\n", ["name", "city"]],
  ])("%j has a header", async (content, names) => {
    expect(Object.keys((await records(csv(), content))[0])).toEqual(names);
  });

  test("skip: 0 says that the first line is the header", async () => {
    expect(await records(csv({ skip: 0 }), "# a\nb\n")).toEqual([{ "# a": "b" }]);
  });
});

describe("rows of empty cells, at every split size", () => {
  const empty = { a: "", b: "" };
  const row = { a: "1", b: "2" };
  test.each([
    [{}, ',\na,b\n,\n\n1,2\n  \n"",""\n', [row], 2],
    [{}, "a\tb\n\t\n1\t2\n", [row], 1],
    [{}, "a,b\nTotal,3\n,\n\n,\n1,2\n", [{ a: "Total", b: "3" }, row], 2],
    [{ header: false, columns: ["a", "b"] }, ",\n1,2\n", [row], 1],
    [{ header: false, columns: ["a", "b"] }, ",\n,\n", [], 2],
    [{ emptyRows: "keep" }, ',\na,b\n,\n\n1,2\n"",""\n', [empty, row, empty], 0],
    [{ emptyRows: "keep", header: false, columns: ["a", "b"] }, "\t\n", [empty], 0],
  ])("%j %j", async (options, content, rows, dropped) => {
    for (const cuts of everyCut(content, [99])) {
      const tally = { emptyRows: 0 };
      expect([await records(csv(options), content, { ...cuts, tally }), tally.emptyRows]).toEqual([rows, dropped]);
    }
  });

  test("a kept one does not make data of the totals above it", async () => {
    const content = "a,b\nTotal,3\n,\n";
    for (const cuts of everyCut(content, [99])) {
      expect(await read(csv({ emptyRows: "keep" }), content, cuts)).toMatchObject([
        { problem: expect.stringContaining("totals") },
        { record: empty },
      ]);
    }
  });
});

describe("a long cell", () => {
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;

  test.each(["", "x"])("keeps every quote, wherever it is cut to be unquoted (%#)", async (shift) => {
    const cell = `${shift}${'"'.repeat(100 * KB)}${'{"a": "b;c"}, '.repeat(20 * KB)}`;
    const [{ b }] = await records(csv(), `a,b\n1, ${quoted(cell)} \n`);
    expect(b === cell).toBe(true);
  });

  test.each([
    [{}, "a,b\n"],
    [{}, "Title\na,b\n"],
    [{ header: false, columns: ["a", "b"] }, ""],
  ])("in the first row is read whole or in pieces, with %j below %j", async (options, top) => {
    const content = `${top}1,${quoted('é"'.repeat(600 * KB))}\n2,y\n`;
    for (const splitSize of [MB, 9 * MB]) {
      const rows = await records(csv(options), content, { splitSize });
      expect(rows.map(({ a, b }) => `${a} ${b.length}`)).toEqual([`1 ${1200 * KB}`, "2 1"]);
    }
  });

  test("is not fetched again by every piece that lies inside it", async () => {
    const content = `a,b\n1,${quoted("x".repeat(4 * MB))}\n2,y\n`;
    let fetched = 0;
    const onRead = (start, end) => (fetched += end - start);
    expect(await records(csv(), content, { splitSize: 128 * KB, onRead })).toHaveLength(2);
    expect(fetched).toBeLessThan(10 * content.length);
  });
});
