import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { text } from "../../../../shared/api/formats.ts";
import { KB } from "../../../../shared/base/units.ts";
import { records } from "../pieces.ts";

const path = "/in/a.gz";
const [a, b] = [gzipSync("a\n"), gzipSync("b\n")];

test.each([1, 8])("members with %i zero bytes between and after are all read, at any read size", async (count) => {
  const content = Buffer.concat([a, Buffer.alloc(count), b, a, Buffer.alloc(count)]);
  for (let readSize = 1; readSize <= content.length; readSize++) {
    expect(await records(text(), content, { path, readSize })).toEqual(["a", "b", "a"]);
  }
});

test("members and padding may be longer than any buffer", async () => {
  const long = gzipSync("line\n".repeat(100 * KB));
  const content = Buffer.concat([long, Buffer.alloc(200 * KB), long, Buffer.alloc(1), b]);
  for (const readSize of [64 * KB, content.length]) {
    expect(await records(text(), content, { path, readSize })).toHaveLength(200 * KB + 1);
  }
});

test.each(["x", "more text\n", "\0x", "\0\0\0more text\n", "\0\x1f"])(
  "%j after the last member is refused",
  async (rest) => {
    for (const readSize of [1, 99]) {
      const reading = records(text(), Buffer.concat([a, Buffer.from(rest)]), { path, readSize });
      await expect(reading).rejects.toThrow("has other data after its gzip");
    }
  },
);
