import type { RowGroup } from "hyparquet/src/types.js";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { MB } from "../../../base/units.ts";
import { Span } from "../../../shuffle/codec/bytes.ts";
import type { Part } from "../../parts/part-file.ts";
import type { OutputFile } from "../../writer.ts";
import type { Codec } from "./codecs.ts";
import { ChunkBuilder } from "./column-chunk.ts";
import { Dealer } from "./dealer.ts";
import type { Shredder } from "./shredder.ts";
import { BOUND_BYTES } from "./statistics.ts";

/** Of rows as the shredder writes them. Where a group ends follows from the records alone. */
const ROW_GROUP_BYTES = 32 * MB;
const MAGIC = Buffer.from("PAR1");
/** Spark ignores the statistics of a writer whose name is not of this form. */
const CREATED_BY = "fanfold version 1.0.0 (build hyparquet-writer)";

/** A file that has reached this share of the size that it aims at is ended. */
const NEARLY = 0.9;

export interface PartEncoding {
  newCodec(): Codec;
  readonly fileBytes: number;
  readonly statsOf?: (groups: readonly RowGroup[]) => string;
}

/**
 * One Parquet file, or several in turn. It takes the shredder's rows, cut anywhere, and stores each row group as soon as
 * it is full. hyparquet-writer has a whole encoder, but that takes up to 3.7 times the CPU even when tuned, and
 * twice the space for nested rows (`npm run bench -- parquet-writers`), so only its Thrift and its codecs are used.
 */
export class ParquetPart implements Part {
  private readonly open: (number: number) => Part;
  private readonly shredder: Shredder;
  private readonly encoding: PartEncoding;
  private readonly chunks: readonly ChunkBuilder[];
  private readonly dealer: Dealer;
  private readonly finished: OutputFile[] = [];
  private readonly opened: Part[] = [];
  private groups: RowGroup[] = [];
  private encoded = new ByteWriter();
  /** Rows that are not in a chunk yet. Between calls, that is at most the beginning of one. */
  private readonly rows = Span.allocate(0);
  private groupBytes = 0;
  private fullGroupBytes: number;

  constructor(open: (number: number) => Part, shredder: Shredder, encoding: PartEncoding) {
    this.open = open;
    this.shredder = shredder;
    this.encoding = encoding;
    this.chunks = shredder.leaves.map((leaf) => new ChunkBuilder(leaf));
    this.dealer = new Dealer(this.chunks);
    this.fullGroupBytes = Math.min(ROW_GROUP_BYTES, encoding.fileBytes);
    this.encoded.appendBytes(MAGIC);
  }

  async write(bytes: Buffer): Promise<void> {
    const { rows } = this;
    const { fileBytes } = this.encoding;
    rows.reserve(bytes.length);
    rows.at += bytes.copy(rows.bytes, rows.at);
    let at = this.addRows(0);
    while (this.groupBytes >= this.fullGroupBytes) {
      const packing = this.groupBytes / (await this.writeGroup());
      if (this.encoded.offset >= NEARLY * fileBytes) await this.endFile();
      this.fullGroupBytes = Math.min(ROW_GROUP_BYTES, Math.ceil((fileBytes - this.encoded.offset) * packing));
      at = this.addRows(at);
    }
    if (at > 0) rows.at = rows.bytes.copy(rows.bytes, 0, at, rows.at);
  }

  async finish(): Promise<OutputFile[]> {
    if (this.dealer.rows > 0) await this.writeGroup();
    if (this.groups.length > 0 || this.finished.length === 0) await this.endFile();
    return this.finished;
  }

  async abort(): Promise<void> {
    await Promise.all(this.opened.map((file) => file.abort()));
  }

  private get file(): Part {
    this.opened[this.finished.length] ??= this.open(this.finished.length);
    return this.opened.at(-1)!;
  }

  private async endFile(): Promise<void> {
    const { groups } = this;
    const rows = groups.reduce((total, group) => total + group.num_rows, 0n);
    const metadata = {
      version: 1,
      created_by: CREATED_BY,
      schema: this.shredder.schema,
      num_rows: rows,
      row_groups: groups,
      metadata_length: 0,
    };
    const stats = this.encoding.statsOf?.(groups);
    writeMetadata(this.encoded, metadata, BOUND_BYTES);
    this.encoded.appendBytes(MAGIC);
    await this.store();
    this.finished.push({ ...(await this.file.finish(Number(rows)))[0]!, stats });
    [this.groups, this.encoded] = [[], new ByteWriter()];
    this.encoded.appendBytes(MAGIC);
  }

  /** Deals out whole rows until the group is full. Gives where the next begins. */
  private addRows(from: number): number {
    const size = this.dealer.deal(this.rows.bytes.subarray(from, this.rows.at), this.fullGroupBytes - this.groupBytes);
    this.groupBytes += size;
    return from + size;
  }

  /** Gives its size in the file. */
  private async writeGroup(): Promise<number> {
    const start = this.encoded.offset;
    const columns: RowGroup["columns"] = [];
    const codec = this.encoding.newCodec();
    for (const chunk of this.chunks) {
      columns.push(chunk.writeTo(this.encoded, codec));
      if (this.encoded.index >= MB) await this.store();
    }
    this.groups.push({
      columns,
      num_rows: BigInt(this.dealer.rows),
      file_offset: BigInt(start),
      total_byte_size: columns.reduce((total, { meta_data }) => total + meta_data!.total_uncompressed_size, 0n),
      total_compressed_size: BigInt(this.encoded.offset - start),
    });
    this.dealer.rows = 0;
    this.groupBytes = 0;
    return this.encoded.offset - start;
  }

  /** The writer's `offset` goes on counting from the start of the file. */
  private async store(): Promise<void> {
    const { encoded } = this;
    await this.file.write(Buffer.from(encoded.buffer, 0, encoded.index));
    encoded.index = 0;
  }
}
