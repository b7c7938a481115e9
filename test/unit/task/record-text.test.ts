import { expect, test } from "vitest";
import { csv } from "../../../shared/api/index.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

function fail() {
  throw new Error("no");
}
const messageOf = (job, a) => runInMemory(job, { a }).catch((error) => error.message);

test.each([
  ["a line", undefined, "one\ttwo\n", "one\ttwo"],
  ["an empty line", undefined, "\n", "''"],
  ["controls", undefined, "a\u001b[2J\u202eb\n", "a\\u001b[2J\\u202eb"],
  ["a long line", undefined, `x${"😀".repeat(5000)}`, `x${"😀".repeat(99)}…`],
  ["a row", csv(), 'id,note\n7,"a\nb"\n', "{ id: '7', note: 'a\\nb' }"],
])("a throw in map shows its record: %s", async (_name, input, text, shown) => {
  const [place, record] = (await messageOf({ input, map: fail }, text)).split("\n");
  expect([place, record]).toEqual([expect.stringMatching(/a, byte \d+: no$/), `    Record: ${shown}`]);
});

test("a throw outside map shows no record", async () => {
  expect(await messageOf({ map() {}, cleanup: fail }, "x\n")).toBe("no");
});
