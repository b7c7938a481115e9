import type { RowGroup } from "hyparquet/src/types.js";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { MB } from "../../../base/units.ts";
import { Span } from "../../../shuffle/codec/bytes.ts";
import type { Part } from "../../parts/part-file.ts";
import type { OutputFile } from "../../writer.ts";
import type { Codec } from "./codecs.ts";
import { ChunkBuilder } from "./column-chunk.ts";
import { ENTRY_BYTES, LENGTH_BYTES, type Shredder } from "./shredder.ts";
import { BOUND_BYTES } from "./statistics.ts";

/** Of rows as the shredder writes them. Where a group ends follows from the records alone. */
const ROW_GROUP_BYTES = 32 * MB;
const MAGIC = Buffer.from("PAR1");
/** Spark ignores the statistics of a writer whose name is not of this form. */
const CREATED_BY = "fanfold version 1.0.0 (build hyparquet-writer)";

/** One Parquet file. It takes the shredder's rows, cut anywhere, and stores each row group as soon as it is full. */
export class ParquetPart implements Part {
  private readonly file: Part;
  private readonly shredder: Shredder;
  private readonly codec: Codec;
  private readonly chunks: readonly ChunkBuilder[];
  private readonly groups: RowGroup[] = [];
  private readonly encoded = new ByteWriter();
  /** Rows that are not in a chunk yet. Between calls, that is at most the beginning of one. */
  private readonly rows = Span.allocate(0);
  private groupRows = 0;
  private groupBytes = 0;

  constructor(file: Part, shredder: Shredder, codec: Codec) {
    this.file = file;
    this.shredder = shredder;
    this.codec = codec;
    this.chunks = shredder.leaves.map((leaf) => new ChunkBuilder(leaf));
    this.encoded.appendBytes(MAGIC);
  }

  async write(bytes: Buffer): Promise<void> {
    const { rows } = this;
    rows.reserve(bytes.length);
    rows.at += bytes.copy(rows.bytes, rows.at);
    let at = this.addRows(0);
    while (this.groupBytes >= ROW_GROUP_BYTES) {
      await this.writeGroup();
      at = this.addRows(at);
    }
    if (at > 0) rows.at = rows.bytes.copy(rows.bytes, 0, at, rows.at);
  }

  async finish(records: number): Promise<OutputFile> {
    if (this.groupRows > 0) await this.writeGroup();
    const metadata = {
      version: 1,
      created_by: CREATED_BY,
      schema: this.shredder.schema,
      num_rows: BigInt(records),
      row_groups: this.groups,
      metadata_length: 0,
    };
    writeMetadata(this.encoded, metadata, BOUND_BYTES);
    this.encoded.appendBytes(MAGIC);
    await this.store();
    return this.file.finish(records);
  }

  abort(): Promise<void> {
    return this.file.abort();
  }

  /** Deals out whole rows until the group is full. Gives where the next begins. */
  private addRows(from: number): number {
    const { rows, chunks } = this;
    const { view, at: end } = rows;
    const full = from + ROW_GROUP_BYTES - this.groupBytes;
    let at = from;
    while (at < full && at + LENGTH_BYTES <= end) {
      const rowEnd = at + LENGTH_BYTES + view.getInt32(at, true);
      if (rowEnd > end) break;
      for (at += LENGTH_BYTES; at < rowEnd; ) {
        const entry = view.getInt32(at, true);
        at = chunks[entry >>> 16]!.add(entry, rows, at + ENTRY_BYTES);
      }
      this.groupRows++;
    }
    this.groupBytes += at - from;
    return at;
  }

  private async writeGroup(): Promise<void> {
    const start = this.encoded.offset;
    const columns: RowGroup["columns"] = [];
    for (const chunk of this.chunks) {
      columns.push(chunk.writeTo(this.encoded, this.codec));
      if (this.encoded.index >= MB) await this.store();
    }
    this.groups.push({
      columns,
      num_rows: BigInt(this.groupRows),
      file_offset: BigInt(start),
      total_byte_size: columns.reduce((total, { meta_data }) => total + meta_data!.total_uncompressed_size, 0n),
      total_compressed_size: BigInt(this.encoded.offset - start),
    });
    this.groupRows = 0;
    this.groupBytes = 0;
  }

  /** The writer's `offset` goes on counting from the start of the file. */
  private async store(): Promise<void> {
    const { encoded } = this;
    await this.file.write(Buffer.from(encoded.buffer, 0, encoded.index));
    encoded.index = 0;
  }
}
