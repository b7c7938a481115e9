import type { Format } from "../../api/formats.ts";
import { sizeInBytes } from "../../api/settings.ts";
import { Span } from "../../shuffle/codec/bytes.ts";
import type { Column } from "../columns/cell-types.ts";
import { statsOf } from "../delta/statistics.ts";
import { BufferedPart } from "../parts/buffered-part.ts";
import type { PartFormat } from "../parts/part-format.ts";
import type { RecordBuffer } from "../parts/record-buffer.ts";
import { codecsOf } from "./encode/codecs.ts";
import type { PartEncoding } from "./encode/parquet-part.ts";
import { ParquetPart } from "./encode/parquet-part.ts";
import { checkValue, Shredder } from "./encode/shredder.ts";

const NO_BYTES = Buffer.alloc(0);

/** `columns` are those that the parts hold. */
export async function parquetParts(columns: readonly Column[], { options, table }: Format): Promise<PartFormat> {
  const shredder = new Shredder(columns, options.partitionBy !== undefined);
  const encoding: PartEncoding = {
    newCodec: await codecsOf(options.compression ?? "snappy"),
    fileBytes: options.fileSize === undefined ? Number.POSITIVE_INFINITY : sizeInBytes(options.fileSize),
    statsOf: table && ((groups): string => statsOf(columns, options.key ?? [], groups)),
  };
  return {
    extension: ".parquet",
    checkValue,
    newBuffer: () => new RowBuffer(shredder, false),
    encoded: (open) => new ParquetPart(open, shredder, encoding),
    single: (part, tempDir) => new BufferedPart(new RowBuffer(shredder, true), part, tempDir),
  };
}

class RowBuffer implements RecordBuffer {
  private readonly shredder: Shredder;
  private readonly lends: boolean;
  private readonly rows = Span.allocate(0);

  /** With `lends`, what is taken lasts only until the next record. A `ParquetPart` copies it at once. */
  constructor(shredder: Shredder, lends: boolean) {
    this.lends = lends;
    this.shredder = shredder;
  }

  add(record: unknown): number {
    const { at } = this.rows;
    this.shredder.write(this.rows, record);
    return this.rows.at - at;
  }

  take(): Buffer {
    const taken = this.rows.take();
    if (!this.lends) this.rows.point(NO_BYTES);
    return taken;
  }
}
