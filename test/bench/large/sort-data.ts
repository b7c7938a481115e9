import assert from "node:assert/strict";
import { createCipheriv } from "node:crypto";
import { crc32 } from "node:zlib";

// Lines of 100 bytes: a random key of 10, a tab, 88 random bytes and the line end. They are too many to keep, so an
// output is right if it is in order and has the input's count and sum of checksums.

const LINE_BYTES = 100;
const KEY_BYTES = 10;
const BLOCK_LINES = 160_000;

export class Tally {
  lines = 0;
  checksums = 0;

  add(block: Buffer): void {
    for (let at = 0; at < block.length; at += LINE_BYTES) {
      this.checksums = (this.checksums + crc32(block.subarray(at, at + LINE_BYTES))) % 2 ** 52;
      this.lines++;
    }
  }
}

/** The same bytes for the same seed. */
export function* randomLines(seed: number, bytes: number): Iterable<Buffer> {
  const noise = createCipheriv("aes-128-ctr", Buffer.alloc(16, `${seed}.`), Buffer.alloc(16));
  for (let left = Math.floor(bytes / LINE_BYTES); left > 0; left -= BLOCK_LINES) {
    const size = Math.min(left, BLOCK_LINES) * LINE_BYTES;
    const block = Buffer.from(noise.update(Buffer.alloc(size * 0.75)).toString("base64"), "latin1");
    for (let at = 0; at < size; at += LINE_BYTES) {
      block.writeUInt8(9, at + KEY_BYTES);
      block.writeUInt8(10, at + LINE_BYTES - 1);
    }
    yield block;
  }
}

export const BLOCK_BYTES = BLOCK_LINES * LINE_BYTES;

/** Each block must hold whole lines. Gives a checksum of all the bytes in their order. */
export function checkSorted(blocks: Iterable<Buffer>, input: Tally): number {
  const output = new Tally();
  let [previous, checksum] = ["", 0];
  for (const block of blocks) {
    output.add(block);
    checksum = crc32(block, checksum);
    const text = block.toString("latin1");
    for (let at = 0; at < text.length; at += LINE_BYTES) {
      const key = text.slice(at, at + KEY_BYTES);
      if (key < previous) assert.fail(`The key ${key} follows ${previous}.`);
      previous = key;
    }
  }
  assert.deepEqual(output, input);
  return checksum;
}
