import fc from "fast-check";
import { expect, test } from "vitest";
import { optional } from "../../../../shared/api/column-types.ts";
import { csv } from "../../../../shared/api/formats.ts";
import { everyCut, read, records } from "../pieces.ts";

test.each([
  [{ quote: false }, 'id\tt\n1\t"Open\n2\tplain\n3\tSingle 12"\n4\tlast\n', ['"Open', "plain", 'Single 12"', "last"]],
  [
    { escape: "\\" },
    'id,t\n1,"say \\"hi\\" now"\n2,x\\\n3,"\\\\"\n4,"\\"\n,""\\d"\n',
    ['say "hi" now', "x\\", "\\", '"\n,"\\d'],
  ],
  [{ comment: "#" }, '# a, "b\n#\nid,t\n1,"x\n#y"\n#,"\n2,#\n# end', ["x\n#y", "#"]],
  [{ nulls: ["\\N", "NULL"] }, "id,t\n1,\\N\n2,NULL\n3,\n4,null\n", [null, null, "", "null"]],
  [
    { quote: false, escape: "\\", comment: "#", nulls: ["\\N"] },
    'id,t\n1,a\\,b\\\\\n#\\\n2,"\\\n#\\\n\n3,\\N\n4,z\n',
    ["a,b\\", '"\n#\n', null, "z"],
  ],
] as const)("%j at every split size", async (options, content, cells) => {
  const expected = cells.map((t, at) => ({ id: `${at + 1}`, t }));
  for (const cuts of everyCut(content, [1, 99])) expect(await records(csv(options), content, cuts)).toEqual(expected);
});

test("any text gives what it gives unsplit, in every dialect", async () => {
  const body = fc.string({ unit: fc.constantFrom(...'a,"\\#\n\n'), maxLength: 24 });
  const property = fc.asyncProperty(
    body,
    fc.boolean(),
    fc.integer({ min: 1, max: 6 }),
    async (rows, quote, splitSize) => {
      const format = csv({ quote, escape: "\\", comment: "#", delimiter: ",", columns: ["x", "y"] });
      const outcome = (cuts = {}) => read(format, `x,y\n${rows}`, cuts).catch(({ message }) => message);
      expect(await outcome({ splitSize })).toEqual(await outcome());
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("comments may be more than the lines that a header is looked for in", async () => {
  expect(await records(csv({ comment: "#" }), `${"# note\n".repeat(500)}a,b\n1,2\n`)).toEqual([{ a: "1", b: "2" }]);
});

test("a null needs an optional column", async () => {
  expect(await records(csv({ nulls: ["\\N"], columns: { n: optional(Number) } }), "n\n\\N\n1")).toEqual([
    { n: null },
    { n: 1 },
  ]);
  await expect(records(csv({ nulls: ["\\N"], columns: { n: String } }), "n\n\\N")).rejects.toThrow("optional(String)");
});

test.each([
  ['id,n\n"say \\"hi\\" now",1\n', 'escape: "\\\\"'],
  ['id,n\n"Open,1\nb,2\nc,3\n', "quote: false"],
  ["id,n\na,\\N\n", 'nulls: ["\\\\N"]'],
  ["id,n\na,1\n# the end\n", 'comment: "#"'],
])("the error for %j names the option", async (content, option) => {
  await expect(records(csv({ columns: { n: optional(Number) } }), content)).rejects.toThrow(option);
});
