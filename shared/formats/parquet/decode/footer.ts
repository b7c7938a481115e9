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

/** Where one piece finds its share of a footer. */
export interface FooterHint {
  /** What stands before and after the list of row groups, the schema among it. */
  readonly head: Span;
  readonly rest: Span;
  /** The entries from its first row group to its last. Absent if it has none. */
  readonly groups?: GroupEntries;
}

/** The entries of some row groups that follow one another in the footer. */
interface GroupEntries extends Span {
  readonly first: number;
  readonly count: number;
  readonly firstRow: number;
}

/** Gives the row groups whose first byte is in `piece`. The others are stepped over, and take no memory. */
export async function readFooter(file: ParquetFile, piece: Span): Promise<Footer> {
  const { window } = await openFooter(file);
  const head = await window.parse(bytesBeforeRowGroups);
  const groups = await readGroups(file, window, await window.parse(readListLength), 0, piece);
  return { fields: fieldsOf(head, await window.take(window.remaining)), groups };
}

/** The same, without fetching the entries of other pieces. Undefined if this one has no row group. */
export async function readHintedFooter(file: ParquetFile, piece: Span, hint: FooterHint): Promise<Footer | undefined> {
  if (!hint.groups) return undefined;
  const [head, rest, groups] = await Promise.all([
    file.read(hint.head.start, hint.head.end),
    file.read(hint.rest.start, hint.rest.end),
    readGroups(file, new FileWindow(file, hint.groups, WINDOW_BYTES), hint.groups.count, hint.groups.firstRow, piece),
  ]);
  return { fields: fieldsOf(head, rest), groups };
}

/** A hint for each of a file's pieces. Undefined if the footer is so short that a task gets it by one small request. */
export async function hintFooter(file: ParquetFile, pieces: readonly Span[]): Promise<FooterHint[] | undefined> {
  const { window, start, end } = await openFooter(file);
  if (file.size - start <= TAIL_BYTES) return undefined;
  const position = (): number => end - window.remaining;
  const head = { start, end: start + (await window.parse(bytesBeforeRowGroups)).length };
  const shares: GroupEntries[] = [];
  const count = await window.parse(readListLength);
  for (let index = 0, firstRow = 0, owner = 0; index < count; index++) {
    const entryStart = position();
    const findOwner = (firstByte: number): false => {
      // Row groups nearly always come in the order of their bytes, so the search goes on from the last.
      while (firstByte < pieces[owner]!.start) owner--;
      while (firstByte >= pieces[owner]!.end) owner++;
      return false;
    };
    const { rows } = await window.parse((reader) => readRowGroup(reader, firstRow, findOwner, file.size));
    const share = shares[owner] ?? { start: entryStart, firstRow, first: index };
    shares[owner] = { ...share, end: position(), count: index - share.first + 1 };
    firstRow += rows;
  }
  const rest = { start: position(), end };
  return pieces.map((_, at) => ({ head, rest, groups: shares[at] }));
}

async function readGroups(
  file: ParquetFile,
  window: FileWindow,
  count: number,
  fromRow: number,
  piece: Span,
): Promise<RowGroup[]> {
  const owns = (firstByte: number): boolean => firstByte >= piece.start && firstByte < piece.end;
  const groups: RowGroup[] = [];
  for (let left = count, firstRow = fromRow; left > 0; left--) {
    const group = await window.parse((reader) => readRowGroup(reader, firstRow, owns, file.size));
    if (group.rows > 0 && group.chunks.length > 0) groups.push(group);
    firstRow += group.rows;
  }
  return groups;
}

/** The library is shown the same footer with no row groups. */
function fieldsOf(head: Buffer, rest: Buffer): SchemaTree[] {
  const footer = Buffer.concat([head, EMPTY_STRUCT_LIST, rest, Buffer.from("\0\0\0\0PAR1")]);
  footer.writeUInt32LE(footer.length - TRAILER_BYTES, footer.length - TRAILER_BYTES);
  return parquetSchema(parquetMetadata(footer)).children;
}

async function openFooter(file: ParquetFile): Promise<Span & { window: FileWindow }> {
  const tailStart = Math.max(0, file.size - TAIL_BYTES);
  const tail = await file.read(tailStart, file.size);
  const trailer = tail.subarray(-TRAILER_BYTES);
  const magic = trailer.toString("latin1", 4);
  if (magic !== "PAR1") throw new Error(magic === "PARE" ? "it is encrypted" : "it does not end with PAR1");
  const end = file.size - TRAILER_BYTES;
  const start = end - trailer.readUInt32LE();
  if (start < 0) throw new Error("its footer is longer than the file");
  const fetched = start >= tailStart ? tail.subarray(start - tailStart, -TRAILER_BYTES) : undefined;
  return { window: new FileWindow(file, { start, end }, WINDOW_BYTES, fetched), start, end };
}

function bytesBeforeRowGroups(reader: DataReader): Buffer {
  if (!visitFields(reader, () => false, FILE.rowGroups)) throw new Error("its footer lists no row groups");
  return Buffer.from(takeBytes({ view: reader.view, offset: 0 }, reader.offset));
}

/** A row group of another piece is given no chunks. */
function readRowGroup(
  reader: DataReader,
  firstRow: number,
  owns: (firstByte: number) => boolean,
  fileSize: number,
): RowGroup {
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
    const owned = owns(firstByte);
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
