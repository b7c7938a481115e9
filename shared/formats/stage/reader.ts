import { crc32 } from "node:zlib";
import { RunError } from "../../base/errors.ts";
import { decodeValue } from "../../shuffle/codec/value-writer.ts";
import type { ByteSource, Piece, Reader, RecordBatch } from "../reader.ts";
import { FRAME_LENGTH_BYTES } from "./writer.ts";

export const stageFileReader: Reader = {
  unit: "byte",
  splittable: (): boolean => false,
  async *read(source: ByteSource, { path, size, checksum: expected }: Piece): AsyncGenerator<RecordBatch> {
    let held: Buffer[] = [];
    let heldBytes = 0;
    let needed = FRAME_LENGTH_BYTES;
    let offset = 0;
    let checksum = 0;
    for await (const chunk of source.read(path, { start: 0, end: size })) {
      checksum = crc32(chunk, checksum);
      held.push(chunk);
      heldBytes += chunk.length;
      if (heldBytes < needed) continue;
      const bytes = Buffer.concat(held);
      let end = 0;
      while (end + frameBytes(bytes, end) <= bytes.length) end += frameBytes(bytes, end);
      yield new Frames(bytes.subarray(0, end), offset);
      needed = frameBytes(bytes, end);
      held = [bytes.subarray(end)];
      heldBytes -= end;
      offset += end;
    }
    if (checksum !== expected) throw new RunError(`${path} is damaged. Start a new run.`, { file: path });
  },
};

/** How many bytes it takes to read the frame at a position, as far as can be told. */
function frameBytes(bytes: Buffer, at: number): number {
  return FRAME_LENGTH_BYTES + (at + FRAME_LENGTH_BYTES <= bytes.length ? bytes.readUInt32LE(at) : 0);
}

class Frames implements RecordBatch {
  record: unknown;
  readonly problem = undefined;
  size = 0;
  offset: number;
  private readonly bytes: Buffer;
  private at = 0;

  constructor(bytes: Buffer, offset: number) {
    this.bytes = bytes;
    this.offset = offset;
  }

  next(): boolean {
    if (this.at === this.bytes.length) return false;
    this.offset += this.size;
    this.size = frameBytes(this.bytes, this.at);
    this.record = decodeValue(this.bytes.subarray(this.at + FRAME_LENGTH_BYTES, this.at + this.size));
    this.at += this.size;
    return true;
  }
}
