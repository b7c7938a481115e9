import type { Compression } from "../../api/formats.ts";
import { Span } from "../../shuffle/codec/bytes.ts";
import type { Column } from "../columns/cell-types.ts";
import { BufferedPart } from "../parts/buffered-part.ts";
import type { PartFormat } from "../parts/part-format.ts";
import type { RecordBuffer } from "../parts/record-buffer.ts";
import { codecOf } from "./encode/codecs.ts";
import { ParquetPart } from "./encode/parquet-part.ts";
import { checkValue, Shredder } from "./encode/shredder.ts";

const NO_BYTES = Buffer.alloc(0);

/** `columns` are those that the parts hold. */
export async function parquetParts(
  columns: readonly Column[],
  isPartitioned: boolean,
  compression: Compression = "snappy",
): Promise<PartFormat> {
  const shredder = new Shredder(columns, isPartitioned);
  const codec = await codecOf(compression);
  return {
    extension: ".parquet",
    checkValue,
    newBuffer: () => new RowBuffer(shredder),
    encoded: (file) => new ParquetPart(file, shredder, codec),
    single: (part, tempDir) => new BufferedPart(new RowBuffer(shredder), part, tempDir),
  };
}

class RowBuffer implements RecordBuffer {
  private readonly shredder: Shredder;
  private readonly rows = Span.allocate(0);

  constructor(shredder: Shredder) {
    this.shredder = shredder;
  }

  add(record: unknown): number {
    const { at } = this.rows;
    this.shredder.write(this.rows, record);
    return this.rows.at - at;
  }

  take(): Buffer {
    const taken = this.rows.take();
    this.rows.point(NO_BYTES);
    return taken;
  }
}
