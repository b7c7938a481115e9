import { expect, test } from "vitest";
import { csv } from "../../../../shared/api/formats.ts";
import { LIMITS } from "../../../../shared/base/limits.ts";
import { everyCut, read, records } from "../pieces.ts";

const ROWS = "city,sum\nOslo,1\nBern,2\n";
const CLEAN = [
  { city: "Oslo", sum: "1" },
  { city: "Bern", sum: "2" },
];

test("a totals row that ends a file is a bad record, at every split size", async () => {
  const content = `${ROWS}Total,3\n\n,\n`;
  for (const cuts of everyCut(content, [1, 99])) {
    expect(await read(csv(), content, cuts)).toMatchObject([
      ...CLEAN.map((record) => ({ record, problem: undefined })),
      { record: "Total,3", offset: ROWS.length, problem: expect.stringContaining('totals: "skip"') },
    ]);
  }
});

test("a row called Total above other rows is data, at every split size", async () => {
  const content = 'city,sum\nTotal,9\n\ntotal,8\n"Oslo\n",1\n';
  for (const cuts of everyCut(content, [1, 99])) {
    expect((await records(csv(), content, cuts)).map(({ sum }) => sum)).toEqual(["9", "8", "1"]);
  }
});

test("the option skips or keeps every totals row", async () => {
  const content = "city,sum\nOslo,1\nSubtotal,1\nBern,2\nGrand total:,3\n";
  expect(await records(csv({ totals: "skip" }), content)).toEqual(CLEAN);
  expect(await records(csv({ totals: "keep" }), content)).toHaveLength(4);
});

test("the header of a file that was appended is a bad record", async () => {
  await expect(records(csv(), `${ROWS}\ufeff${ROWS}`)).rejects.toThrow(`${ROWS.length}: the row repeats the header`);
});

test("a first row of figures is not taken for a header, unless skip says so", async () => {
  await expect(records(csv(), "2025,2026\n1,2\n")).rejects.toThrow("header: false");
  expect(await records(csv({ skip: 0 }), "2025,2026\n1,2\n")).toEqual([{ 2025: "1", 2026: "2" }]);
});

test("a row of too many cells is refused", async () => {
  await expect(records(csv(), `${ROWS}${"x,".repeat(2 * LIMITS.csvColumns)}`)).rejects.toThrow("limit of 100000 cells");
});
