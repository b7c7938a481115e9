import {
  type AsyncBuffer,
  type FileMetaData,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type RowGroup,
} from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { messageOf, RunError } from "../api/errors.ts";
import type { Columns } from "../api/formats.ts";
import { KB, LIMITS, MB } from "../api/limits.ts";
import { readAll } from "../store/store.ts";
import { type Column, listColumns } from "./cell-types.ts";
import { findColumns } from "./column-names.ts";
import { ParquetRows, type StoredColumn, storedColumn } from "./parquet-rows.ts";
import type { Piece, Reader, Records, Source } from "./reader.ts";

const BATCH_ROWS = 2048;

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
          checkGroup(group, stored, piece.path, firstRow);
          const values = await file.decode(() => readGroup(file, metadata, group, stored));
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
      const remedy = "Copy it again if it is cut short, or read it with the format it has.";
      const message = `${path} cannot be read as Parquet (${messageOf(error)}). ${remedy}`;
      throw this.storeFailure ?? new RunError(message, { file: path }, error);
    }
  }
}

function selectColumns(metadata: FileMetaData, wanted: Column[] | undefined, path: string): StoredColumn[] {
  const elements = parquetSchema(metadata).children.map(({ element }) => element);
  if (!wanted) return elements.map((element) => storedColumn({ name: element.name }, element));
  const names = elements.map(({ name }) => name);
  const positions = findColumns(names, wanted, (fault) => {
    throw new RunError(`${path}: ${fault} Change parquet({ columns }).`, { file: path });
  });
  return wanted.map((column, at) => storedColumn(column, elements[positions[at]!]!));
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

/** A row group's columns are decoded whole. A value takes a word of memory, however well it was packed. */
function checkGroup(group: RowGroup, stored: readonly StoredColumn[], path: string, offset: number): void {
  const names = new Set(stored.map(({ element }) => element.name));
  const columns = group.columns.filter((chunk) => names.has(chunk.meta_data?.path_in_schema[0] ?? ""));
  const values = columns.reduce((sum, chunk) => sum + Number(chunk.meta_data?.num_values), 0);
  const bytes = Math.max(total({ columns }, "total_uncompressed_size"), 8 * values);
  if (bytes <= LIMITS.rowGroupBytes) return;
  throw new RunError(
    `${path}, row ${offset}: a row group takes ${Math.ceil(bytes / MB)} MB, past the limit of ` +
      `${LIMITS.rowGroupBytes / MB} MB. Read fewer columns with parquet({ columns }), or write smaller row groups.`,
    { file: path, offset },
  );
}

async function readGroup(
  file: AsyncBuffer,
  whole: FileMetaData,
  group: RowGroup,
  stored: readonly StoredColumn[],
): Promise<ArrayLike<unknown>[]> {
  const schema = whole.schema.map((element) => stored.find((column) => column.element === element)?.readAs ?? element);
  const metadata = { ...whole, schema, row_groups: [group], num_rows: group.num_rows };
  // Without `utf8: false`, binary columns would be decoded as text.
  const scan = await parquetScan({ file, metadata, compressors, utf8: false, useOffsetIndex: false });
  const rowEnd = Number(group.num_rows);
  const values = await Promise.all(
    stored.map(({ element }) => scan.readColumn({ column: element.name, rowStart: 0, rowEnd })),
  );
  if (values.some(({ length }) => length !== rowEnd)) throw new Error("a column is shorter than its row group");
  return values;
}
