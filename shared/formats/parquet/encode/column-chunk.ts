import { crc32 } from "node:zlib";
import type { ColumnChunk, Encoding, PageHeader } from "hyparquet/src/types.js";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import { writeRleBitPackedHybrid } from "hyparquet-writer/src/encoding.js";
import { MB } from "../../../base/units.ts";
import { Span } from "../../../shuffle/codec/bytes.ts";
import type { Codec } from "./codecs.ts";
import { type Dictionary, dictionaryOf } from "./dictionary.ts";
import type { Leaf } from "./shredder.ts";
import { statisticsOf } from "./statistics.ts";

/** A page ends with the first row that takes it past either. */
const PAGE_BYTES = MB;
const PAGE_ENTRIES = 1 << 16;

/** A position among a chunk's entries, among those that are values, and in the bytes of the values. */
interface Cursor {
  readonly entry: number;
  readonly value: number;
  readonly byte: number;
}

/** One leaf's entries in the row group that is being filled. */
export class ChunkBuilder {
  readonly leaf: Leaf;
  private readonly width: number;
  private readonly maxDefinition: number;
  private readonly maxRepetition: number;
  private readonly values = Span.allocate(0);
  private readonly definitions = Span.allocate(0);
  private readonly repetitions = Span.allocate(0);
  private entries = 0;
  private nulls = 0;

  constructor(leaf: Leaf) {
    this.leaf = leaf;
    this.width = leaf.scalar.width;
    this.maxDefinition = leaf.maxDefinition;
    this.maxRepetition = leaf.maxRepetition;
  }

  /** Takes entries from where a span stands: their definition levels, their repetition levels, and their values. */
  add(dealt: Span, entries: number, nulls: number, valueBytes: number): void {
    const [repetitionsAt, valuesAt] = [dealt.at + entries, dealt.at + 2 * entries];
    this.entries += entries;
    this.nulls += nulls;
    if (this.maxDefinition > 0) this.definitions.append(dealt, dealt.at, repetitionsAt);
    if (this.maxRepetition > 0) this.repetitions.append(dealt, repetitionsAt, valuesAt);
    this.values.append(dealt, valuesAt, valuesAt + valueBytes);
  }

  /** Appends the chunk's pages to `file`, gives what the footer says of it, and starts afresh. */
  writeTo(file: ByteWriter, codec: Codec): ColumnChunk {
    const { leaf, values, entries, nulls } = this;
    const start = file.offset;
    const count = entries - nulls;
    const dictionary =
      count > 0 && leaf.element.type !== "BOOLEAN" ? dictionaryOf(values, count, this.width) : undefined;
    const encoding: Encoding = dictionary ? "RLE_DICTIONARY" : "PLAIN";
    let saved = 0;
    const writePage = (plain: Uint8Array, header: Omit<PageHeader, `${string}_size`>): void => {
      const stored = codec.compress(plain);
      const sizes = { uncompressed_page_size: plain.length, compressed_page_size: stored.length };
      writePageHeader(file, { ...header, ...sizes, crc: crc32(stored) | 0 });
      file.appendBytes(stored);
      saved += plain.length - stored.length;
    };

    const plainPages = dictionary ? [dictionary.values] : [];
    if (dictionary) {
      const dictionary_page_header = { num_values: dictionary.size, encoding: "PLAIN" } as const;
      writePage(dictionary.values, { type: "DICTIONARY_PAGE", dictionary_page_header });
    }
    const firstDataPage = file.offset;
    const page = new ByteWriter();
    for (let from: Cursor = { entry: 0, value: 0, byte: 0 }; from.entry < entries; ) {
      const to = this.pageEnd(from);
      const levels = { definition_level_encoding: "RLE", repetition_level_encoding: "RLE" } as const;
      const data_page_header = { num_values: to.entry - from.entry, encoding, ...levels };
      writePage(this.fill(page, from, to, dictionary), { type: "DATA_PAGE", data_page_header });
      if (!dictionary) plainPages.push(values.bytes.subarray(from.byte, to.byte));
      from = to;
    }

    const meta_data = {
      type: leaf.element.type!,
      encodings: [...new Set<Encoding>(["PLAIN", "RLE", encoding])],
      path_in_schema: leaf.path,
      codec: codec.name,
      num_values: BigInt(entries),
      total_compressed_size: BigInt(file.offset - start),
      total_uncompressed_size: BigInt(file.offset - start + saved),
      data_page_offset: BigInt(firstDataPage),
      dictionary_page_offset: dictionary && BigInt(start),
      statistics: statisticsOf(leaf, plainPages, nulls),
    };
    for (const span of [values, this.definitions, this.repetitions]) {
      // Memory is kept for the next row group, but not that of a column which was large once.
      if (span.bytes.length > 4 * span.at) span.point(Buffer.alloc(0));
      span.at = 0;
    }
    this.entries = 0;
    this.nulls = 0;
    return { file_offset: 0n, meta_data };
  }

  private pageEnd(from: Cursor): Cursor {
    const { entries, width, maxDefinition, maxRepetition } = this;
    const { view } = this.values;
    const definitions = this.definitions.bytes;
    const repetitions = this.repetitions.bytes;
    const lastEntry = from.entry + PAGE_ENTRIES;
    const lastByte = from.byte + PAGE_BYTES;
    let { entry, value, byte } = from;
    for (; entry < entries; entry++) {
      if ((entry >= lastEntry || byte >= lastByte) && (maxRepetition === 0 || repetitions[entry] === 0)) break;
      if (maxDefinition > 0 && definitions[entry] !== maxDefinition) continue;
      value++;
      byte += width || 4 + view.getInt32(byte, true);
    }
    return { entry, value, byte };
  }

  /** The bytes of a data page of the first version, which every engine reads. */
  private fill(page: ByteWriter, from: Cursor, to: Cursor, dictionary: Dictionary | undefined): Uint8Array {
    const plain = this.values.bytes.subarray(from.byte, to.byte);
    const isBoolean = this.leaf.element.type === "BOOLEAN";
    if (this.maxDefinition === 0 && !dictionary && !isBoolean) return plain;
    page.index = 0;
    writeLevels(page, this.repetitions.bytes.subarray(from.entry, to.entry), this.maxRepetition);
    writeLevels(page, this.definitions.bytes.subarray(from.entry, to.entry), this.maxDefinition);
    if (dictionary) {
      page.appendUint8(dictionary.bitWidth);
      writeRleBitPackedHybrid(page, dictionary.indices.subarray(from.value, to.value), dictionary.bitWidth);
    } else {
      page.appendBytes(isBoolean ? packedBits(plain) : plain);
    }
    return page.getBytes();
  }
}

function writeLevels(page: ByteWriter, levels: Uint8Array, max: number): void {
  if (max === 0) return;
  const lengthAt = page.index;
  page.appendUint32(0);
  const length = writeRleBitPackedHybrid(page, levels, 32 - Math.clz32(max));
  page.view.setUint32(lengthAt, length, true);
}

function packedBits(flags: Uint8Array): Uint8Array {
  const bits = new Uint8Array(Math.ceil(flags.length / 8));
  for (let at = 0; at < flags.length; at++) bits[at >> 3]! |= flags[at]! << (at & 7);
  return bits;
}
