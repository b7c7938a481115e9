import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { defineJob, type Emit, files, text } from "../../../../shared/api/index.ts";
import { MB } from "../../../../shared/base/units.ts";
import { runJob } from "../../../../shared/testing/index.ts";
import { everyCut, read, records } from "../pieces.ts";

const strings = (units: string[], minLength: number, maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...units), minLength, maxLength });

describe("delimiter", () => {
  test("records are what split gives, at every split size, even where the delimiter overlaps itself", async () => {
    const units = ["a", "\n", "\n", "\u0a00"];
    const encodings = fc.constantFrom("utf-8" as const, "utf-16le" as const);
    const property = fc.asyncProperty(
      strings(units, 0, 12),
      strings(units, 1, 3),
      encodings,
      fc.boolean(),
      async (body, delimiter, encoding, marked) => {
        const content = Buffer.from(marked || encoding !== "utf-8" ? `\ufeff${body}` : body, encoding);
        const expected = body.split(delimiter);
        if (expected.at(-1) === "") expected.pop();
        const format = text({ delimiter, encoding });
        const whole = await read(format, content);
        expect(whole.map(({ record }) => record)).toEqual(expected);
        for (const cuts of everyCut(content, [1, 99])) expect(await read(format, content, cuts)).toEqual(whole);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("long records, compressed or not, and the limit", async () => {
    const all = ["a\r\nb", "x".repeat(MB), "", "c"];
    const content = all.join("\0");
    for (const stored of [content, gzipSync(content)]) {
      expect(await records(text({ delimiter: "\0" }), stored, { splitSize: stored.length >> 3 })).toEqual(all);
    }
    await expect(read(text({ delimiter: "|" }), Buffer.alloc(33 * MB, "x"))).rejects.toThrow("limit of 32 MB");
  });

  test("a file with other line ends names the delimiter to set", async () => {
    await expect(records(text({ delimiter: "\n\n" }), "a\r\rb")).rejects.toThrow(String.raw`"\r\r"`);
    await expect(records(text({ delimiter: "\n\n" }), "a\r\n\r\nb")).rejects.toThrow(String.raw`"\r\n\r\n"`);
  });
});

describe("recordStart", () => {
  test.each([/^\d/, /^\d/g, /\d/y])("%s gathers the lines of each record at every split size", async (recordStart) => {
    const content = "\ufeffbanner\n more\n1 boom\r\n\tat é7\r\n\r\n\tat b\n2 ok\n3 boom\n\tat c\n";
    for (const cuts of everyCut(content, [1, 99])) {
      expect(await read(text({ recordStart }), content, cuts)).toMatchObject([
        { record: "banner\n more", offset: 3 },
        { record: "1 boom\n\tat é7\n\n\tat b", offset: 16 },
        { record: "2 ok" },
        { record: "3 boom\n\tat c" },
      ]);
    }
  });

  test("a pattern that never matches is refused at the limit, and so are both options at once", async () => {
    const content = Buffer.alloc(33 * MB, `${"x".repeat(999)}\n`);
    await expect(read(text({ recordStart: /^y/ }), content)).rejects.toThrow("Check that recordStart");
    await expect(read(text({ recordStart: /^y/, delimiter: "|" }), "")).rejects.toThrow("not both");
  });
});

test("files() gives every file as it is stored, an empty one too", async () => {
  const job = defineJob({
    input: files(),
    map: ({ path, bytes }, emit: Emit<string, string>, ctx) =>
      emit(ctx.file, `${path.endsWith(ctx.file)} ${bytes.toString("hex")}`),
  });
  const packed = gzipSync("a");
  expect((await runJob(job, { "a.gz": packed, "b.png": "" })).records).toEqual([
    ["a.gz", `true ${packed.toString("hex")}`],
    ["b.png", "true "],
  ]);
});
