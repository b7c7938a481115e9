import fc from "fast-check";
import { expect, test } from "vitest";
import { castOf } from "../../../../shared/formats/columns/stored-values.ts";
import { plainText } from "../../../../shared/formats/parquet/decode/encodings.ts";
import { rowMaker } from "../../../../shared/formats/parquet/decode/row-maker.ts";
import { ParquetRows } from "../../../../shared/formats/parquet/decode/rows.ts";

test("strings cut from a window are those that decoding each gives, and a cut page is refused", () => {
  const odd = fc.oneof(
    fc.uint8Array(),
    fc.string({ unit: "binary" }),
    fc.nat(5000).map((length) => "x".repeat(length)),
  );
  const stored = fc.oneof({ weight: 200, arbitrary: fc.string() }, odd).map((each) => Buffer.from(each));
  fc.assert(
    fc.property(fc.array(stored, { minLength: 1, maxLength: 600, size: "max" }), fc.nat(), (values, cut) => {
      const page = Buffer.concat(values.flatMap((each) => [Buffer.from(Uint32Array.of(each.length).buffer), each]));
      const next = plainText(page);
      const first = cut % values.length;
      expect([...next(first), ...next(values.length - first)]).toEqual(values.map(String));
      expect(() => plainText(page.subarray(0, cut % page.length))(values.length)).toThrow("ends before");
    }),
    { numRuns: 50 },
  );
});

test("code written for the columns gives the records and problems that going cell by cell does", () => {
  const column = fc.record({
    name: fc.oneof(fc.string(), fc.constantFrom('"}; throw 1; //', "constructor", "__proto__", "\u2028", "1")),
    type: fc.constantFrom(undefined, String, Number, BigInt, Boolean, Date),
    optional: fc.boolean(),
    convert: fc.constantFrom(undefined, (value) => `${value}`),
  });
  const cells = fc.array(fc.constantFrom(null, "", "7", "x", 7, 0.5, 7n, true), { minLength: 8, maxLength: 8 });
  const stored = fc.uniqueArray(fc.tuple(column, cells), { maxLength: 3, selector: ([{ name }]) => name });
  fc.assert(
    fc.property(stored, (stored) => {
      const columns = stored.map(([column]) => ({ ...column, cast: castOf(column) }));
      const values = stored.map(([, cells]) => ({ values: cells }));
      const read = (maker) => {
        const rows = new ParquetRows(columns, values, { firstRow: 0, rows: 8, size: 1 }, maker);
        return Array.from({ length: 8 }, () => [rows.next(), rows.record, rows.problem]);
      };
      expect(read(rowMaker(columns))).toEqual(read(undefined));
    }),
  );
});
