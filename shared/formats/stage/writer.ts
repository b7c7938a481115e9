import { crc32 } from "node:zlib";
import { KB } from "../../base/units.ts";
import { encodeValue } from "../../shuffle/codec/value-writer.ts";
import type { Store, Writer } from "../../store/store.ts";
import { SPOOL_BYTES, Spool } from "../parts/spool.ts";
import type { RecordWriter, StageFile, Written } from "../writer.ts";

// Between the stages of a chain, records lie in files of frames: a length, an encoded value. A file's checksum
// is in the commit of the task that wrote it, and is compared before the task that reads it commits.

export const FRAME_LENGTH_BYTES = 4;
const BATCH_BYTES = 256 * KB;

/** Takes the records of a stage that is not the last. A file is never cut, so they are rolled at the split size. */
export class StageFileWriter implements RecordWriter {
  private readonly files: StageFile[] = [];
  private readonly store: Pick<Store, "create">;
  private readonly prefix: string;
  private readonly fileBytes: number;
  private readonly spool: Spool;
  /** The size of each batch in the spool. A file may end only between two. */
  private readonly spooled: number[] = [];
  private readonly frames: Buffer[] = [];
  private buffered = 0;
  private open: { path: string; writer: Writer<void>; size: number; checksum: number } | undefined;

  constructor(store: Pick<Store, "create">, prefix: string, fileBytes: number, tempDir: string) {
    this.spool = new Spool(tempDir);
    this.store = store;
    this.prefix = prefix;
    this.fileBytes = fileBytes;
  }

  write(record: unknown): void {
    const value = encodeValue(record);
    const frame = Buffer.allocUnsafe(FRAME_LENGTH_BYTES + value.length);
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

  async finish(): Promise<Written> {
    await this.flush();
    await this.roll();
    return { stageFiles: this.files };
  }

  async abort(): Promise<void> {
    this.spool.remove();
    await this.open?.writer.abort();
  }

  private async roll(): Promise<void> {
    if (!this.open) return;
    const { path, writer, size, checksum } = this.open;
    await writer.finish();
    this.files.push({ path, size, checksum });
    this.open = undefined;
  }
}
