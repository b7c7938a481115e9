import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import type { DataReader, SchemaTree } from "hyparquet/src/types.js";
import { KB, MB } from "../../../base/units.ts";
import { FileWindow, type ParquetFile, type Span, takeBytes } from "./file.ts";
import { EMPTY_STRUCT_LIST, readInteger, readListLength, skipStruct, visitFields } from "./thrift.ts";

const TAIL_BYTES = 64 * KB;
const WINDOW_BYTES = 8 * MB;
/** The footer's length, then the magic number. */
const TRAILER_BYTES = 8;

/** The ids that parquet.thrift gives to the fields read here. */
const FILE = { rowGroups: 4 } as const;
const GROUP = { chunks: 1, rows: 3 } as const;
const CHUNK = { otherFile: 1, metadata: 3 } as const;
const METADATA = { codec: 4, values: 5, plainBytes: 6, bytes: 7, dataStart: 9, dictionaryStart: 11 } as const;

/** The pages of one leaf of the schema in one row group. */
export interface Chunk {
  readonly start: number;
  readonly bytes: number;
  /** Its size before compression. */
  readonly plainBytes: number;
  /** Nulls and empty lists count. */
  readonly values: number;
  readonly codec: number;
}

export interface RowGroup {
  readonly firstRow: number;
  readonly rows: number;
  /** One for each leaf of the schema, in order. */
  readonly chunks: readonly Chunk[];
}

export interface Footer {
  readonly fields: readonly SchemaTree[];
  readonly groups: readonly RowGroup[];
}

/** Gives the row groups whose first byte is in `piece`. The others are stepped over, and take no memory. */
export async function readFooter(file: ParquetFile, piece: Span): Promise<Footer> {
  const { window, trailer } = await openFooter(file);
  const head = await window.parse(bytesBeforeRowGroups);
  const groups: RowGroup[] = [];
  for (let left = await window.parse(readListLength), firstRow = 0; left > 0; left--) {
    const group = await window.parse((reader) => readRowGroup(reader, firstRow, piece, file.size));
    if (group.rows > 0 && group.chunks.length > 0) groups.push(group);
    firstRow += group.rows;
  }
  // The library is shown the same footer with no row groups.
  const rest = Buffer.concat([head, EMPTY_STRUCT_LIST, await window.take(window.remaining), trailer]);
  rest.writeUInt32LE(rest.length - TRAILER_BYTES, rest.length - TRAILER_BYTES);
  return { fields: parquetSchema(parquetMetadata(rest)).children, groups };
}

async function openFooter(file: ParquetFile): Promise<{ window: FileWindow; trailer: Buffer }> {
  const tailStart = Math.max(0, file.size - TAIL_BYTES);
  const tail = await file.read(tailStart, file.size);
  const trailer = tail.subarray(-TRAILER_BYTES);
  const magic = trailer.toString("latin1", 4);
  if (magic !== "PAR1") throw new Error(magic === "PARE" ? "it is encrypted" : "it does not end with PAR1");
  const end = file.size - TRAILER_BYTES;
  const start = end - trailer.readUInt32LE();
  if (start < 0) throw new Error("its footer is longer than the file");
  const fetched = start >= tailStart ? tail.subarray(start - tailStart, -TRAILER_BYTES) : undefined;
  return { window: new FileWindow(file, { start, end }, WINDOW_BYTES, fetched), trailer };
}

function bytesBeforeRowGroups(reader: DataReader): Buffer {
  if (!visitFields(reader, () => false, FILE.rowGroups)) throw new Error("its footer lists no row groups");
  return Buffer.from(takeBytes({ view: reader.view, offset: 0 }, reader.offset));
}

/** A row group of another piece is given no chunks. */
function readRowGroup(reader: DataReader, firstRow: number, piece: Span, fileSize: number): RowGroup {
  const chunks: Chunk[] = [];
  let rows = -1;
  visitFields(reader, (id) => {
    if (id === GROUP.rows) rows = readInteger(reader);
    if (id !== GROUP.chunks) return id === GROUP.rows;
    const count = readListLength(reader);
    if (count === 0) return true;
    const first = readChunk(reader);
    // It is kept inside the file, so that even a damaged row group has a piece to report it.
    const firstByte = Math.max(0, Math.min(first.start, fileSize - 1));
    const owned = firstByte >= piece.start && firstByte < piece.end;
    if (owned) chunks.push(first);
    for (let at = 1; at < count; at++) {
      if (owned) chunks.push(readChunk(reader));
      else skipStruct(reader);
    }
    return true;
  });
  if (!Number.isSafeInteger(rows) || rows < 0) throw new Error("its footer is damaged");
  return { firstRow, rows, chunks };
}

/** A chunk that is encrypted or kept in another file starts at 0, where no page can. */
function readChunk(reader: DataReader): Chunk {
  const chunk = { start: 0, bytes: 0, plainBytes: 0, values: 0, codec: 0 };
  let elsewhere = false;
  const readMetadata = (id: number): boolean => {
    if (id === METADATA.codec) chunk.codec = readInteger(reader);
    else if (id === METADATA.values) chunk.values = readInteger(reader);
    else if (id === METADATA.plainBytes) chunk.plainBytes = readInteger(reader);
    else if (id === METADATA.bytes) chunk.bytes = readInteger(reader);
    else if (id === METADATA.dataStart || id === METADATA.dictionaryStart) {
      // Some writers give 0 for a page that is absent.
      const offset = readInteger(reader);
      if (offset > 0 && (chunk.start === 0 || offset < chunk.start)) chunk.start = offset;
    } else return false;
    return true;
  };
  visitFields(reader, (id) => {
    if (id === CHUNK.otherFile) elsewhere = reader.view.getUint8(reader.offset) > 0;
    if (id === CHUNK.metadata) visitFields(reader, readMetadata);
    return id === CHUNK.metadata;
  });
  if (elsewhere) chunk.start = 0;
  return chunk;
}
