import { brotliDecompressSync, crc32, gunzipSync } from "node:zlib";
import { parquetHeader } from "hyparquet/src/column.js";
import { CompressionCodecs } from "hyparquet/src/constants.js";
import { decompressPage } from "hyparquet/src/datapage.js";
import type { Compressors, DataReader, Encoding, PageHeader } from "hyparquet/src/types.js";
import { snappyUncompressor } from "hysnappy";
import { MB } from "../../../base/units.ts";
import type { PageValues } from "./encodings.ts";
import { pageValues, valueDecoder } from "./encodings.ts";
import type { OpenChunk } from "./fetch.ts";
import { readerOf, takeBytes } from "./file.ts";
import { RunDecoder } from "./runs.ts";
import type { Leaf } from "./schema.ts";

/** Node's own are faster than the library's, and check the data. */
const DECOMPRESSORS: Compressors = {
  SNAPPY: snappyUncompressor(),
  GZIP: (page, length) => gunzipSync(page, { maxOutputLength: length }),
  BROTLI: (page, length) => brotliDecompressSync(page, { maxOutputLength: length }),
};

/** The faster Snappy, in WebAssembly, never gives back the memory for its largest page. */
const LARGE_PAGE_BYTES = 16 * MB;

export const NO_LEVELS = new Uint8Array(0);

export interface Page extends PageValues {
  /** Of its entries: values, nulls and empty lists. */
  readonly count: number;
  /** A level for each entry, or none where the schema allows only level 0. */
  readonly repetitions: Uint8Array;
  readonly definitions: Uint8Array;
  readonly hasNulls: boolean;
}

/** The data pages of one chunk, in order. */
export class Pages {
  private readonly open: OpenChunk;
  private readonly leaf: Leaf;
  private dictionary: ArrayLike<unknown> | undefined;
  private entriesLeft: number;

  constructor(open: OpenChunk, leaf: Leaf) {
    this.open = open;
    this.leaf = leaf;
    this.entriesLeft = open.chunk.values;
  }

  async next(): Promise<Page | undefined> {
    const { window, chunk } = this.open;
    // The library of the rarer codecs takes as long to load as a small file takes to read.
    if (chunk.codec > 0 && !DECOMPRESSORS[CompressionCodecs[chunk.codec]!])
      Object.assign(DECOMPRESSORS, { ...(await import("hyparquet-compressors")).compressors, ...DECOMPRESSORS });
    while (this.entriesLeft > 0 && window.remaining > 0) {
      const header = await window.parse(parquetHeader);
      const bytes = await window.take(header.compressed_page_size);
      if (header.crc !== undefined && header.crc >>> 0 !== crc32(bytes)) {
        throw new Error(`a page of column ${this.leaf.name} does not match its checksum`);
      }
      if (header.type === "DICTIONARY_PAGE" && !this.dictionary) this.dictionary = this.readDictionary(header, bytes);
      else if (header.type === "DATA_PAGE") return this.readVersion1(header, bytes);
      else if (header.type === "DATA_PAGE_V2") return this.readVersion2(header, bytes);
      else if (header.type !== "INDEX_PAGE") throw new Error(`a page of column ${this.leaf.name} is damaged`);
    }
    return undefined;
  }

  private readDictionary(header: PageHeader, bytes: Buffer): ArrayLike<unknown> {
    const count = header.dictionary_page_header!.num_values;
    const reader = this.decompress(bytes, header.uncompressed_page_size);
    if (count > 8 * reader.view.byteLength) throw new Error(`the dictionary of column ${this.leaf.name} is damaged`);
    return valueDecoder({ reader, encoding: "PLAIN", count }, this.leaf)(count);
  }

  /** Levels are compressed with the values, and each kind follows its length. */
  private readVersion1(header: PageHeader, bytes: Buffer): Page {
    const page = header.data_page_header!;
    const reader = this.decompress(bytes, header.uncompressed_page_size);
    const levels = (max: number, encoding: Encoding): Uint8Array => {
      if (max === 0) return NO_LEVELS;
      if (encoding === "BIT_PACKED") throw new Error(`the levels of column ${this.leaf.name} are not supported`);
      return takeBytes(reader, takeBytes(reader, 4).readUInt32LE());
    };
    const repetitions = levels(this.leaf.maxRepetition, page.repetition_level_encoding);
    const definitions = levels(this.leaf.maxDefinition, page.definition_level_encoding);
    return this.decode(page, repetitions, definitions, reader);
  }

  /** Levels are never compressed, and their lengths are in the header. */
  private readVersion2(header: PageHeader, bytes: Buffer): Page {
    const page = header.data_page_header_v2!;
    const reader = readerOf(bytes);
    const repetitions = takeBytes(reader, page.repetition_levels_byte_length);
    const definitions = takeBytes(reader, page.definition_levels_byte_length);
    const length = header.uncompressed_page_size - reader.offset;
    const values = page.is_compressed ? this.decompress(takeBytes(reader), length) : reader;
    return this.decode(page, repetitions, definitions, values);
  }

  private decode(
    { num_values: count, encoding }: { num_values: number; encoding: Encoding },
    repetitionRuns: Uint8Array,
    definitionRuns: Uint8Array,
    reader: DataReader,
  ): Page {
    const { leaf } = this;
    if (!(count >= 0 && count <= this.entriesLeft)) throw new Error(`a page of column ${leaf.name} is damaged`);
    this.entriesLeft -= count;
    const repetitions = decodeLevels(repetitionRuns, leaf.maxRepetition, count);
    const isFull =
      leaf.maxDefinition === 0 || decoderOf(definitionRuns, leaf.maxDefinition).repeats(leaf.maxDefinition, count);
    const definitions = isFull
      ? allOf(leaf.maxDefinition, count)
      : decodeLevels(definitionRuns, leaf.maxDefinition, count);
    const stored = isFull ? count : count - countNulls(definitions, leaf);
    const { dictionary, nextValues } = pageValues({ reader, encoding, count: stored }, leaf, this.dictionary);
    return { count, repetitions, definitions, hasNulls: stored < count, dictionary, nextValues };
  }

  private decompress(bytes: Uint8Array, length: number): DataReader {
    // An empty page has no one form, and the library's LZ4 refuses the usual one.
    if (length === 0) return readerOf(new Uint8Array(0));
    const codec = CompressionCodecs[this.open.chunk.codec]!;
    return readerOf(
      decompressPage(
        bytes,
        length,
        codec,
        length > LARGE_PAGE_BYTES ? { ...DECOMPRESSORS, SNAPPY: undefined } : DECOMPRESSORS,
      ),
    );
  }
}

function decoderOf(runs: Uint8Array, max: number): RunDecoder {
  return new RunDecoder(runs, 32 - Math.clz32(max));
}

function decodeLevels(runs: Uint8Array, max: number, count: number): Uint8Array {
  return max === 0 ? NO_LEVELS : decoderOf(runs, max).fill(new Uint8Array(count));
}

function allOf(level: number, count: number): Uint8Array {
  return level === 0 ? NO_LEVELS : new Uint8Array(count).fill(level);
}

/** Of the entries that have no stored value. */
export function countNulls(definitions: Uint8Array, { name, maxDefinition }: Leaf): number {
  let nulls = 0;
  for (let at = 0; at < definitions.length; at++) {
    if (definitions[at] === maxDefinition) continue;
    if (definitions[at]! > maxDefinition) throw new Error(`column ${name} does not match its schema`);
    nulls++;
  }
  return nulls;
}
