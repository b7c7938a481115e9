import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect } from "vitest";
import { PickedLines } from "../../../../shared/formats/text/picked-lines.ts";
import { read } from "../pieces.ts";

/** Numbers around every limit of the kernels, and near misses. */
export const NUMBER_TEXT = fc.oneof(
  fc.stringMatching(/^-?\d{1,10}([.,]\d{1,10})?$/),
  fc.stringMatching(/^[-+]?[019]{0,3}\.?[05]{0,3}([eE][-+]?\d?)?$/),
  fc.constantFrom("-0", "-0.0", "2147483647", "2147483648", "-2147483648", "9007199254740991", "9007199254740993"),
  fc.constantFrom("0.9007199254740993", "123456789012345678901", "1.2.3", "1e999"),
);

/** Expects the same of a file with the kernels as with lines that are only decoded. Gives how many records were picked. */
export async function bothWays(format, content, cuts = {}) {
  const outcome = async () => {
    const tally = { emptyRows: 0 };
    return { reads: await read(format, content, { ...cuts, tally }).catch(({ message }) => message), tally };
  };
  const { picked, pickFrom } = PickedLines.prototype;
  let count = 0;
  try {
    PickedLines.prototype.picked = function () {
      const record = picked.call(this);
      if (record) count++;
      return record;
    };
    const fast = await outcome();
    PickedLines.prototype.pickFrom = function (bytes) {
      this.decoded = this.decoder.decoded({ bytes, offset: this.block.offset + this.windowStart });
    };
    const plain = await outcome();
    if (!isDeepStrictEqual(fast, plain)) expect(fast).toStrictEqual(plain);
    return count;
  } finally {
    Object.assign(PickedLines.prototype, { picked, pickFrom });
  }
}
