import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BLOCK_BYTES } from "../../../shared/shuffle/codec/record-layout.ts";
import { CorruptSegment } from "../../../shared/shuffle/codec/segment.ts";
import { ReduceInput } from "../../../shared/shuffle/read/reduce-input.ts";
import { drain, mapSegments, reducerOf, shuffleOf } from "./harness.ts";

const flip = (at) => (bytes) =>
  bytes.fill(bytes.at(at) ^ 4, (bytes.length + at) % bytes.length, ((bytes.length + at) % bytes.length) + 1);

test("a segment's bytes are as documented", () => {
  const [segment] = mapSegments(shuffleOf({}), [["hi", 1]]);
  expect(segment.subarray(0, 6).toString("hex")).toBe("020007000000");
  expect(segment.subarray(10).toString("hex")).toBe("04010968690021");
});

describe.each([
  { compressShuffle: "none", sortBuffer: 1 << 20 },
  { compressShuffle: "gzip", sortBuffer: 1 << 20 },
  { compressShuffle: "none", sortBuffer: 1024 },
])("fetched with %o", (settings) => {
  const pairs = Array.from({ length: 100 }, (_, i) => [i, `the value of ${i}`]);
  const segments = () => mapSegments(shuffleOf({}, settings), pairs);

  test.each([
    ["another version", flip(0), "format version 6"],
    ["another codec", flip(1), "checksum"],
    ["a huge length", flip(5), "cut short"],
    ["a wrong checksum", flip(7), "checksum"],
    ["a flipped bit", flip(-1), "checksum"],
    ["a missing byte", (bytes) => bytes.subarray(0, -1), "cut short"],
    ["no bytes", (bytes) => bytes.subarray(0, 0), "cut short"],
  ])("%s is noticed", async (_, damage, message) => {
    const error = await reducerOf(shuffleOf({}, settings), segments(), damage).catch((error) => error);
    expect(error).toBeInstanceOf(CorruptSegment);
    expect(error.message).toContain(message);
    expect(error.message).toContain("s3://work/0");
  });

  test("damage on the way is mended by fetching again", async () => {
    let reads = 0;
    const damage = (bytes) => (reads++ === 0 ? flip(-1)(bytes) : bytes);
    expect(drain(await reducerOf(shuffleOf({}, settings), segments(), damage), {})).toEqual(pairs);
  });
});

describe("a local file with damage in its second block", () => {
  async function reducer(job) {
    const shuffle = shuffleOf(job, { combine: false });
    const [segment] = mapSegments(shuffle, Array(150).fill(["k", "v".repeat(Math.floor(BLOCK_BYTES / 100))]));
    const path = join(shuffle.tempDir, "segment");
    writeFileSync(path, Buffer.concat([Buffer.from("before"), flip(-1)(segment)]));
    const input = new ReduceInput(shuffle);
    await input.fetch(undefined, [{ path, start: 6, end: 6 + segment.length }]);
    return input;
  }

  test("does not pass for the end when reduce catches the error", async () => {
    const input = await reducer({ reduce() {} });
    input.next();
    expect(() => [...input.values]).toThrow(CorruptSegment);
    expect(() => input.next()).toThrow(CorruptSegment);
  });

  test("is not blamed on the combiner", async () => {
    const input = await reducer({ combine: (_key, values) => [...values].length });
    expect(() => drain(input, {})).toThrow(CorruptSegment);
  });
});
