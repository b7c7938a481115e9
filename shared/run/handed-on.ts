import { crc32 } from "node:zlib";
import { RunError } from "../api/errors.ts";
import { KB } from "../api/limits.ts";
import type { Piece, Reader, Records, Source } from "../input/reader.ts";
import type { Sink, StagedFile } from "../output/sink.ts";
import { SPOOL_BYTES, Spool } from "../output/spool.ts";
import { decodeValue, encodeValue } from "../shuffle/values.ts";
import type { Entry, Store, Writer } from "../store/store.ts";

// Between the stages of a chain, records lie in files of frames: a length, an encoded value. A file's checksum
// travels in its `version`, and is compared before the task that reads it commits.

const LENGTH_BYTES = 4;
const BATCH_BYTES = 256 * KB;

/** Takes the records of a stage that is not the last. A file is never cut, so they are rolled at the split size. */
export class HandedOnSink implements Sink {
  readonly files: Entry[] = [];
  private readonly store: Store;
  private readonly prefix: string;
  private readonly fileBytes: number;
  private readonly spool: Spool;
  /** The size of each batch in the spool. A file may end only between two. */
  private readonly spooled: number[] = [];
  private readonly frames: Buffer[] = [];
  private buffered = 0;
  private open: { path: string; writer: Writer<void>; size: number; checksum: number } | undefined;

  constructor(store: Store, prefix: string, fileBytes: number, tempDir: string) {
    this.spool = new Spool(tempDir);
    this.store = store;
    this.prefix = prefix;
    this.fileBytes = fileBytes;
  }

  write(record: unknown): void {
    const value = encodeValue(record);
    const frame = Buffer.allocUnsafe(LENGTH_BYTES + value.length);
    value.copy(frame, frame.writeUInt32LE(value.length));
    this.frames.push(frame);
    this.buffered += frame.length;
    if (this.buffered < SPOOL_BYTES / 4) return;
    this.spooled.push(this.buffered);
    this.spool.append(this.takeFrames());
  }

  get full(): boolean {
    return this.buffered >= BATCH_BYTES || !this.spool.isEmpty;
  }

  async flush(): Promise<void> {
    let at = 0;
    for (const size of this.spooled) {
      await this.send(this.spool.read(at, size));
      at += size;
    }
    this.spooled.length = 0;
    this.spool.remove();
    if (this.buffered > 0) await this.send(this.takeFrames());
  }

  private takeFrames(): Buffer {
    this.buffered = 0;
    return Buffer.concat(this.frames.splice(0));
  }

  private async send(batch: Buffer): Promise<void> {
    const path = `${this.prefix}.${this.files.length}`;
    this.open ??= { path, writer: this.store.create(path, this.fileBytes), size: 0, checksum: 0 };
    this.open.size += batch.length;
    this.open.checksum = crc32(batch, this.open.checksum);
    await this.open.writer.write(batch);
    if (this.open.size >= this.fileBytes) await this.roll();
  }

  async finish(): Promise<StagedFile[]> {
    await this.flush();
    await this.roll();
    return [];
  }

  async abort(): Promise<void> {
    this.spool.remove();
    await this.open?.writer.abort();
  }

  private async roll(): Promise<void> {
    if (!this.open) return;
    const { path, writer, size, checksum } = this.open;
    await writer.finish();
    this.files.push({ path, size, version: String(checksum) });
    this.open = undefined;
  }
}

export const handedOnReader: Reader = {
  unit: "byte",
  splittable: (): boolean => false,
  async *read(source: Source, { path, size, version }: Piece): AsyncGenerator<Records> {
    let held: Buffer[] = [];
    let heldBytes = 0;
    let needed = LENGTH_BYTES;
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
    if (String(checksum) !== version) throw new RunError(`${path} is damaged. Start a new run.`, { file: path });
  },
};

/** How many bytes it takes to read the frame at a position, as far as can be told. */
function frameBytes(bytes: Buffer, at: number): number {
  return LENGTH_BYTES + (at + LENGTH_BYTES <= bytes.length ? bytes.readUInt32LE(at) : 0);
}

class Frames implements Records {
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
    this.record = decodeValue(this.bytes.subarray(this.at + LENGTH_BYTES, this.at + this.size));
    this.at += this.size;
    return true;
  }
}
