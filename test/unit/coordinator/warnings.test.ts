import { csv, jsonl, sum } from "fanfold";
import { expect, test } from "vitest";
import { formatSummary } from "../../../cli/summary.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

const emitting = (pairs, fields) => ({ map: (_line, emit) => pairs.map((pair) => emit(...pair)), ...fields });
const printed = async (job, content = "x") => formatSummary((await runInMemory(job, { a: content })).summary);

test.each([
  [
    [
      [null, 1],
      ["a", 5],
    ],
    { aggregate: sum() },
    "1 of 2 pairs had a null key",
  ],
  [
    [
      [null, 1],
      ["a", "b"],
    ],
    { reducers: 0 },
    "1 of 2 pairs had a null key",
  ],
  [
    [
      ["a", null],
      ["b", 5],
    ],
    { output: jsonl() },
    "1 of 2 pairs had a null value",
  ],
  [[["c\nd", null]], {}, "1 of 1 records hold a line end"],
  [
    [
      ["c\td\r", null],
      ["e", null],
    ],
    {},
    "1 of 2 records hold a line end",
  ],
  [[[null, "c\nd"]], { reducers: 0 }, "hold a line end"],
  [[[null, { cause: new Error("lost") }]], { reducers: 0, output: jsonl() }, "without their content (1 in all)"],
  [[["a", /b/]], { reducers: 0, output: csv() }, "without their content (1 in all)"],
  [[["+1 555 0100", 1]], { output: csv() }, "1 cell with a ' in front"],
])("the summary tells of what may surprise (%#)", async (pairs, fields, message) => {
  expect(await printed(emitting(pairs, fields))).toContain(message);
});

test("the summary tells how many rows of empty cells were skipped, and how to keep them", async () => {
  const summary = await printed({ input: csv(), map() {} }, "a,b\n1,2\n,\n\n,\n");
  expect(summary).toContain('2 CSV rows of empty cells; to keep such rows, set csv({ emptyRows: "keep" })');
});

test.each([
  [
    [
      [null, 1],
      [null, 2],
    ],
    {},
  ],
  [
    [
      ["a\tb", null],
      ["c", "d"],
    ],
    {},
  ],
  [
    [
      ["a", null],
      ["b", null],
    ],
    { output: jsonl() },
  ],
])("records of one shape bring no warning (%#)", async (pairs, fields) => {
  expect((await runInMemory(emitting(pairs, fields), { a: "x" })).summary.warnings).toEqual([]);
});
