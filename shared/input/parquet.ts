import { brotliDecompressSync, gunzipSync } from "node:zlib";
import {
  type AsyncBuffer,
  type ColumnChunk,
  type Compressors,
  type FileMetaData,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type RowGroup,
} from "hyparquet";
import { compressors } from "hyparquet-compressors";
import pMap from "p-map";
import { messageOf, RunError } from "../api/errors.ts";
import type { Columns } from "../api/formats.ts";
import { KB, LIMITS, MB } from "../api/limits.ts";
import { readAll } from "../store/store.ts";
import { type Column, listColumns } from "./cell-types.ts";
import { findColumns } from "./column-names.ts";
import { parseExactly } from "./jsonl.ts";
import { ParquetRows, type StoredColumn, storedColumn } from "./parquet-rows.ts";
import type { Piece, Reader, Records, Source } from "./reader.ts";

const BATCH_ROWS = 2048;
const COLUMNS_AT_ONCE = 16;

/** Node's own are faster than the library's, and check the data. */
const DECOMPRESSORS: Compressors = {
  ...compressors,
  GZIP: (page, length) => new Uint8Array(gunzipSync(page, { maxOutputLength: length || 1 })),
  BROTLI: (page, length) => new Uint8Array(brotliDecompressSync(page, { maxOutputLength: length || 1 })),
};

const parsers = {
  jsonFromBytes: (bytes?: Uint8Array): unknown => bytes && parseExactly(new TextDecoder().decode(bytes)),
};

/** A row group belongs to the piece that holds its first byte. */
export function parquetReader(columns: Columns | undefined): Reader {
  const wanted = columns && listColumns(columns);
  return {
    unit: "row",
    splittable: (): boolean => true,
    async *read(source: Source, piece: Piece): AsyncGenerator<Records> {
      if (piece.size === 0) return;
      const file = new ParquetFile(source, piece);
      const metadata = await file.decode(() => parquetMetadataAsync(file, { initialFetchSize: 64 * KB }));
      const stored = selectColumns(metadata, wanted, piece.path);
      let firstRow = 0;
      for (const group of metadata.row_groups) {
        const rows = Number(group.num_rows);
        const start = firstByte(group, piece);
        if (rows > 0 && start >= piece.start && start < piece.end) {
          const chunks = chunksOf(group, stored);
          checkSize(chunks.flat(), piece.path, firstRow);
          const read = (column: StoredColumn, at: number): Promise<ArrayLike<unknown>> =>
            readColumn(file, metadata, { ...group, columns: chunks[at]! }, column);
          const values = await file.decode(() => pMap(stored, read, { concurrency: COLUMNS_AT_ONCE }));
          const size = Math.ceil(total(group, "total_compressed_size") / rows);
          for (let at = 0; at < rows; at += BATCH_ROWS) {
            yield new ParquetRows(stored, values, { firstRow, start: at, end: Math.min(rows, at + BATCH_ROWS), size });
          }
        }
        firstRow += rows;
      }
    },
  };
}

/** The library's view of a stored file. It tells the store's failures, which may pass, from the file's own. */
class ParquetFile implements AsyncBuffer {
  readonly byteLength: number;
  private readonly source: Source;
  private readonly piece: Piece;
  private storeFailure: unknown;

  constructor(source: Source, piece: Piece) {
    this.byteLength = piece.size;
    this.source = source;
    this.piece = piece;
  }

  async slice(start: number, end: number = this.byteLength): Promise<ArrayBuffer> {
    if (!(start >= 0 && start <= end && end <= this.byteLength)) throw new Error("it points outside itself");
    if (start === end) return new ArrayBuffer(0);
    try {
      const { path, version } = this.piece;
      return new Uint8Array(await readAll(this.source.read(path, { start, end, version }))).buffer;
    } catch (error) {
      this.storeFailure ??= error;
      throw error;
    }
  }

  async decode<Result>(step: () => Promise<Result>): Promise<Result> {
    try {
      return await step();
    } catch (error) {
      const { path } = this.piece;
      const remedy = /not supported/.test(messageOf(error))
        ? "Leave that column out of parquet({ columns }), or write it as another type."
        : "Copy it again if it is cut short, or read it with the format it has.";
      const message = `${path} cannot be read as Parquet (${messageOf(error)}). ${remedy}`;
      throw this.storeFailure ?? new RunError(message, { file: path }, error);
    }
  }
}

function selectColumns(metadata: FileMetaData, wanted: Column[] | undefined, path: string): StoredColumn[] {
  const fields = parquetSchema(metadata).children;
  if (!wanted) return fields.map((field) => storedColumn({ name: field.element.name }, field));
  const names = fields.map(({ element }) => element.name);
  const positions = findColumns(names, wanted, (fault) => {
    throw new RunError(`${path}: ${fault} Change parquet({ columns }).`, { file: path });
  });
  return wanted.map((column, at) => storedColumn(column, fields[positions[at]!]!));
}

/** Always inside the file, so that even a damaged row group has a piece to report it. */
function firstByte({ columns }: RowGroup, piece: Piece): number {
  const chunk = columns[0]?.meta_data;
  const start = Number(chunk?.dictionary_page_offset || chunk?.data_page_offset || 0);
  return Math.max(0, Math.min(start, piece.size - 1));
}

function total(group: Pick<RowGroup, "columns">, size: "total_compressed_size" | "total_uncompressed_size"): number {
  return group.columns.reduce((sum, chunk) => sum + Number(chunk.meta_data?.[size] ?? 0), 0);
}

/** The chunks of each column: one, or for a nested column one a leaf. */
function chunksOf(group: RowGroup, stored: readonly StoredColumn[]): ColumnChunk[][] {
  const byName = new Map<string | undefined, ColumnChunk[]>(stored.map(({ schema }) => [schema[0]!.name, []]));
  for (const chunk of group.columns) byName.get(chunk.meta_data?.path_in_schema[0])?.push(chunk);
  return stored.map(({ schema }) => byName.get(schema[0]!.name)!);
}

/** A row group's columns are decoded whole. A value takes a word of memory, however well it was packed. */
function checkSize(columns: ColumnChunk[], path: string, offset: number): void {
  const values = columns.reduce((sum, chunk) => sum + Number(chunk.meta_data?.num_values), 0);
  const bytes = Math.max(total({ columns }, "total_uncompressed_size"), 8 * values);
  if (bytes <= LIMITS.rowGroupBytes) return;
  throw new RunError(
    `${path}, row ${offset}: a row group takes ${Math.ceil(bytes / MB)} MB, past the limit of ` +
      `${LIMITS.rowGroupBytes / MB} MB. Read fewer columns with parquet({ columns }), or write smaller row groups.`,
    { file: path, offset },
  );
}

/** The library is shown a file of this column alone: for each column it reads, it searches all that it knows of. */
async function readColumn(
  file: AsyncBuffer,
  whole: FileMetaData,
  group: RowGroup,
  column: StoredColumn,
): Promise<ArrayLike<unknown>> {
  const schema = [{ ...whole.schema[0]!, num_children: 1 }, ...column.schema];
  const metadata = { ...whole, schema, row_groups: [group], num_rows: group.num_rows };
  // Without `utf8: false`, binary columns would be decoded as text.
  const options = { compressors: DECOMPRESSORS, parsers, utf8: false, useOffsetIndex: false };
  const scan = await parquetScan({ file, metadata, ...options });
  const rowEnd = Number(group.num_rows);
  const values = await scan.readColumn({ column: column.schema[0]!.name, rowStart: 0, rowEnd });
  if (values.length !== rowEnd) throw new Error("a column is shorter than its row group");
  return values;
}
