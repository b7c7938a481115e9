import type { DataReader } from "hyparquet/src/types.js";
import { messageOf, RunError } from "../../../base/errors.ts";
import type { ByteSource, Piece } from "../../reader.ts";

const NO_BYTES = Buffer.alloc(0);

/** A stored file. It tells the store's failures, which may pass, from the file's own. */
export class ParquetFile {
  readonly size: number;
  private readonly source: ByteSource;
  private readonly piece: Piece;
  private storeFailure: unknown;

  constructor(source: ByteSource, piece: Piece) {
    this.size = piece.size;
    this.source = source;
    this.piece = piece;
  }

  /** Makes one request. The result begins with the bytes of `before`, which saves the caller a copy. */
  async read(start: number, end: number, before: Buffer = NO_BYTES): Promise<Buffer> {
    if (!(start >= 0 && start <= end && end <= this.size)) throw new Error("it points outside itself");
    const bytes = Buffer.allocUnsafe(before.length + end - start);
    bytes.set(before);
    if (start === end) return bytes;
    let filled = before.length;
    try {
      const { path, version } = this.piece;
      for await (const chunk of this.source.read(path, { start, end, version })) filled += chunk.copy(bytes, filled);
    } catch (error) {
      this.storeFailure ??= error;
      throw error;
    }
    if (filled < bytes.length) throw new Error("it is shorter than when it was listed");
    return bytes;
  }

  /** What to throw for an error that arose while the file was read or decoded. */
  failure(error: unknown): unknown {
    if (error instanceof RunError) return error;
    const { path } = this.piece;
    const remedy = /not supported/.test(messageOf(error))
      ? "Leave that column out of parquet({ columns }), or write it as another type."
      : "Copy it again if it is cut short or damaged, or read it with the format it has.";
    const message = `${path} cannot be read as Parquet (${messageOf(error)}). ${remedy}`;
    return this.storeFailure ?? new RunError(message, { file: path }, error);
  }
}

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Reads a span of a file from front to back, and holds about `windowBytes` of it at a time. */
export class FileWindow {
  private readonly file: ParquetFile;
  private readonly end: number;
  private readonly windowBytes: number;
  private bytes: Buffer;
  private fetchedTo: number;

  /** `fetched` is what the caller already has of the span's beginning. */
  constructor(file: ParquetFile, { start, end }: Span, windowBytes: number, fetched: Buffer = NO_BYTES) {
    this.file = file;
    this.end = end;
    this.windowBytes = windowBytes;
    this.bytes = fetched;
    this.fetchedTo = start + fetched.length;
  }

  get remaining(): number {
    return this.bytes.length + this.end - this.fetchedTo;
  }

  async take(length: number): Promise<Buffer> {
    if (!(length >= 0 && length <= this.remaining)) throw new Error("a page runs past the end of its column");
    if (length > this.bytes.length) await this.fetch(length - this.bytes.length);
    return this.advance(length);
  }

  /** Takes a structure whose length is known only once it is parsed. `parse` must throw if its bytes run out. */
  async parse<Result>(parse: (reader: DataReader) => Result): Promise<Result> {
    for (;;) {
      const reader = readerOf(this.bytes);
      try {
        const result = parse(reader);
        this.advance(reader.offset);
        return result;
      } catch (error) {
        if (this.fetchedTo === this.end) throw error;
      }
      await this.fetch(this.bytes.length);
    }
  }

  private advance(length: number): Buffer {
    const { bytes } = this;
    // Even an empty view would keep the whole window in memory.
    this.bytes = length === bytes.length ? NO_BYTES : bytes.subarray(length);
    return bytes.subarray(0, length);
  }

  private async fetch(atLeast: number): Promise<void> {
    const end = Math.min(this.end, this.fetchedTo + Math.max(atLeast, this.windowBytes));
    this.bytes = await this.file.read(this.fetchedTo, end, this.bytes);
    this.fetchedTo = end;
  }
}

export function readerOf(bytes: Uint8Array): DataReader {
  return { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
}

/** The reader's next bytes, not copied. */
export function takeBytes(reader: DataReader, length: number = reader.view.byteLength - reader.offset): Buffer {
  const { view, offset } = reader;
  if (!(length >= 0 && offset + length <= view.byteLength)) throw new Error("a page ends before its values do");
  reader.offset += length;
  return Buffer.from(view.buffer, view.byteOffset + offset, length);
}
