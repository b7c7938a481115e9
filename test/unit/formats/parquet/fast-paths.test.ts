import fc from "fast-check";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeRleBitPackedHybrid } from "hyparquet-writer/src/encoding.js";
import { expect, test } from "vitest";
import { castOf } from "../../../../shared/formats/columns/stored-values.ts";
import { plainText } from "../../../../shared/formats/parquet/decode/encodings.ts";
import { rowMaker } from "../../../../shared/formats/parquet/decode/row-maker.ts";
import { ParquetRows } from "../../../../shared/formats/parquet/decode/rows.ts";
import { RunDecoder } from "../../../../shared/formats/parquet/decode/runs.ts";
import { dictionaryOf } from "../../../../shared/formats/parquet/encode/dictionary.ts";
import { Span } from "../../../../shared/shuffle/codec/bytes.ts";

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

test("runs that the library has written are decoded in pieces of any size, and a cut page is refused", () => {
  const runs = fc.array(fc.tuple(fc.nat(), fc.constantFrom(1, 1, 1, 1, 3, 9, 20_000)), {
    minLength: 1,
    maxLength: 300,
    size: "max",
  });
  fc.assert(
    fc.property(runs, fc.integer({ min: 1, max: 24 }), fc.integer({ min: 50, max: 40_000 }), (runs, width, piece) => {
      const values = Int32Array.from(
        runs
          .slice(0, 60)
          .concat(runs.map(([value]) => [value, 1]))
          .flatMap(([value, length]) => Array(length).fill(value % 2 ** width)),
      );
      const writer = new ByteWriter();
      writeRleBitPackedHybrid(writer, values, width);
      const [decoder, decoded] = [new RunDecoder(writer.getBytes(), width), new Int32Array(values.length)];
      for (let at = 0; at < values.length; at += piece) decoder.fill(decoded.subarray(at, at + piece));
      expect(Buffer.from(decoded.buffer).equals(Buffer.from(values.buffer))).toBe(true);
      expect(decoder.most).toBe(values.reduce((most, value) => Math.max(most, value)));
      const cut = new RunDecoder(writer.getBytes().subarray(0, -width - 1), width);
      expect(() => cut.fill(decoded)).toThrow("ends before");
    }),
    { numRuns: 40 },
  );
});

test("packed values may take all 32 bits", () => {
  const values = Int32Array.of(1, -1, 2 ** 31 - 1, 0, 5, 6, 7, 8);
  const decoder = new RunDecoder(Buffer.concat([Buffer.of(3), Buffer.from(values.buffer)]), 32);
  expect([decoder.fill(new Int32Array(8)), decoder.most]).toEqual([values, 2 ** 32 - 1]);
});

test("a dictionary has each value once, in the order of first use, and none is made of huge values", () => {
  const plainOf = (texts) => {
    const span = new Span(
      Buffer.concat(texts.flatMap((each) => [Buffer.from(Uint32Array.of(each.length).buffer), Buffer.from(each)])),
    );
    span.at = span.bytes.length;
    return span;
  };
  const texts = Array.from({ length: 50_000 }, (_, at) => `${(at * 7919) % 997}`.repeat(at % 11));
  const { values, size, indices } = dictionaryOf(plainOf(texts), texts.length, 0);
  const entries = plainText(values)(size);
  expect(entries).toEqual([...new Set(texts)]);
  expect(Array.from(indices, (index) => entries[index])).toEqual(texts);
  expect(dictionaryOf(plainOf(Array(4).fill("x".repeat(200_000))), 4, 0)).toBeUndefined();
});
