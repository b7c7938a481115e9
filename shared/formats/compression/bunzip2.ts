/// <reference path="./unbzip2-stream.d.ts" />
import bitIterator, { type Bits } from "unbzip2-stream/lib/bit_iterator.js";
import bzip2 from "unbzip2-stream/lib/bzip2.js";
import { messageOf } from "../../base/errors.ts";
import { KB, MB } from "../../base/units.ts";
import { damagedFile } from "./damaged.ts";

/** The decoder cannot wait for input inside a block, which has at most 900,000 symbols of 20 bits. */
const LONGEST_BLOCK_BYTES = 2.5 * MB;
const OUTPUT_BYTES = 256 * KB;

/** The package's own stream decodes all that it holds at once, which may be gigabytes. This goes a block at a time. */
export async function* bunzip2(compressed: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const blocks = new Blocks(path);
  for await (const chunk of compressed) {
    blocks.add(chunk);
    while (blocks.unread > LONGEST_BLOCK_BYTES) yield* blocks.next();
  }
  while (blocks.unread > 0 || blocks.inStream) yield* blocks.next();
}

class Blocks {
  private readonly path: string;
  private readonly queue: Buffer[] = [];
  private readonly work = new Int32Array(900_000);
  private bits: Bits | undefined;
  private added = 0;
  private blockSize = 0;
  /** Null between streams. */
  private checksum: number | null = null;

  constructor(path: string) {
    this.path = path;
  }

  get unread(): number {
    return this.added - (this.bits?.bytesRead ?? 0);
  }

  get inStream(): boolean {
    return this.checksum !== null;
  }

  add(chunk: Buffer): void {
    if (chunk.length > 0) this.queue.push(chunk);
    this.added += chunk.length;
  }

  next(): Buffer[] {
    const filled: Buffer[] = [];
    let output = Buffer.allocUnsafe(OUTPUT_BYTES);
    let at = 0;
    const put = (byte: number): void => {
      output[at++] = byte;
      if (at < OUTPUT_BYTES) return;
      filled.push(output);
      output = Buffer.allocUnsafe(OUTPUT_BYTES);
      at = 0;
    };
    try {
      this.bits ??= bitIterator(() => this.take());
      if (this.checksum === null) this.blockSize = 100_000 * bzip2.header(this.bits);
      this.checksum = bzip2.decompress(this.bits, put, this.work, this.blockSize, this.checksum ?? 0);
    } catch (error) {
      throw damagedFile(this.path, "bzip2", messageOf(error), error);
    }
    return at > 0 ? [...filled, output.subarray(0, at)] : filled;
  }

  private take(): Buffer {
    const chunk = this.queue.shift();
    if (!chunk) throw new Error("unexpected end of file");
    return chunk;
  }
}
