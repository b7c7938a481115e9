import { expect, test } from "vitest";
import { parquet } from "../../../../shared/api/formats.ts";
import { records } from "../pieces.ts";

/** One row of `list<decimal128(20, 0)>`, written by pyarrow. */
const FILE =
  "UEFSMRUGFSwVLFwVBBUAFQIVABUEFQQSHAAAAAMCBAMAAAAAAAAAAAf//9////////8VBBlMNQAYBnNjaGVtYRUCADUCGAFhFQIVBkw8AAAANQQYBGxpc3QVAgAVDhUSFQIYB2VsZW1lbnQlChUAFSgsXBUAFSgAAAAWAhkcGRwmABwVDhklBgAZOAFhBGxpc3QHZWxlbWVudBUAFgQWXBZcJghJHBUAFQAVAgA8KSYCAhlGAAAABAAAABZcFgImCBZcACggcGFycXVldC1jcHAtYXJyb3cgdmVyc2lvbiAyNy4wLjAZHBwAAAC6AAAAUEFSMQ==";

test("a whole decimal in a list is a bigint where a number would round it", async () => {
  expect(await records(parquet(), Buffer.from(FILE, "base64"))).toEqual([{ a: [7, -9007199254740993n] }]);
});
