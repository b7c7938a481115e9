import pMap from "p-map";
import type { Columns } from "../../api/formats.ts";
import { MB } from "../../base/units.ts";
import { listColumns } from "../columns/cell-types.ts";
import type { StoredType } from "../columns/stored-types.ts";
import { tableColumns } from "../delta/columns.ts";
import { deletedRows, withoutRows } from "../delta/deletions.ts";
import { readSchema, type TableSchema } from "../delta/schema.ts";
import { typeOfDelta } from "../delta/types.ts";
import { FileMemo } from "../file-memo.ts";
import type { ByteSource, Logged, Piece, Reader, RecordBatch } from "../reader.ts";
import type { FieldUse } from "./decode/columns.ts";
import { fileColumns, hiveColumns, type StoredColumn, selectColumns } from "./decode/columns.ts";
import { type OpenGroup, openGroups } from "./decode/fetch.ts";
import { ParquetFile } from "./decode/file.ts";
import { type FooterHint, hintFooter, readFields, readFooter, readHintedFooter } from "./decode/footer.ts";
import { blankMaker, rowMaker } from "./decode/row-maker.ts";
import { ParquetRows, SLICE_ROWS } from "./decode/rows.ts";
import { ChunkSlicer, type Slice } from "./decode/slices.ts";
import { typeOfField } from "./decode/stored-types.ts";
import type { Stored } from "./decode/typed-arrays.ts";
import { Arena, entriesOf } from "./decode/typed-arrays.ts";

/** A slice has fewer rows where they are so large that it would pass this. */
const SLICE_BYTES = 4 * MB;
/** The garbage collector copies every string of the slice in hand, each time it runs. */
const TEXT_SLICE_ROWS = 4096;
/** A decoded value takes a word of memory, however well it was packed. */
const VALUE_BYTES = 8;
/** Each may be waiting for a large page, which is held twice while it is decompressed. */
const LEAVES_AT_ONCE = 6;

const schemas = new FileMemo<TableSchema>();

/** Undefined for a file that is in no table. */
function schemaOf(source: ByteSource, { schemaAt: at, table }: Logged): Promise<TableSchema> | undefined {
  return (
    at &&
    schemas.of({ ...at, path: `${at.path} ${table!.schemaId}`, start: 0, end: at.size }, () =>
      readSchema(source, at, parquetReader(["metaData"])),
    )
  );
}

/** A file's columns, or its table's, each with the type that it would be written with again. */
export async function storedColumnsOf(
  source: ByteSource,
  file: Omit<Piece, "start" | "end">,
): Promise<[string, StoredType | undefined][]> {
  const schema = await schemaOf(source, file);
  if (schema) return schema.fields.map(({ name, type }) => [name, typeOfDelta(type)]);
  return (await readFields(source, file)).map((field) => [field.element.name, typeOfField(field)]);
}

/** The partition columns of a table's file, as its rows have them. */
export async function partitionRowOf(
  source: ByteSource,
  file: Omit<Piece, "start" | "end">,
  columns?: Columns,
): Promise<Record<string, unknown>> {
  const schema = (await schemaOf(source, file))!;
  const offered = tableColumns(schema, [], file.table!.partitionValues).filter(({ name }) =>
    schema.partitionColumns.includes(name),
  );
  const wanted = columns && listColumns(columns).filter(({ name }) => schema.partitionColumns.includes(name));
  return Object.fromEntries(selectColumns(offered, wanted, file.path).map(({ name, cast }) => [name, cast!(null)]));
}

/** A row group belongs to the piece that holds its first byte. */
export function parquetReader(columns: Columns | undefined, use?: FieldUse): Reader {
  const wanted = columns && listColumns(columns);
  return {
    unit: "row",
    splittable: (): boolean => true,
    hints(source: ByteSource, pieces: readonly Piece[]): Promise<FooterHint[] | undefined> {
      const file = new ParquetFile(source, pieces[0]!);
      return hintFooter(file, pieces).catch((error) => Promise.reject(file.failure(error)));
    },
    async *read(source: ByteSource, piece: Piece): AsyncGenerator<RecordBatch> {
      const schema = await schemaOf(source, piece);
      const deleted = piece.table?.deletions && (await deletedRows(source, piece.path, piece.table.deletions));
      const file = new ParquetFile(source, piece);
      try {
        const footer = await (piece.hint
          ? readHintedFooter(file, piece, piece.hint as FooterHint)
          : readFooter(file, piece));
        if (!footer) return;
        const { fields, groups } = footer;
        const offered = schema
          ? tableColumns(schema, fields, piece.table!.partitionValues)
          : wanted
            ? fileColumns(fields)
            : hiveColumns(fields, piece.path);
        const stored = selectColumns(offered, wanted, piece.path, use).map(withSharedShape);
        const leaves = stored.flatMap(({ leaves, firstLeaf }) => leaves.map((_, at) => firstLeaf + at));
        const { from = 0 } = piece;
        const wantedGroups = groups.filter(({ firstRow, rows }) => firstRow + rows > from);
        const arena = new Arena();
        async function* batches(): AsyncGenerator<RecordBatch> {
          for await (const group of openGroups(file, wantedGroups, leaves))
            yield* readGroup(group, stored, from, arena);
        }
        yield* deleted ? withoutRows(batches(), deleted) : batches();
      } catch (error) {
        throw file.failure(error);
      }
    },
  };
}

/** V8 gives each object that a spread has begun a shape of its own, and a loop over thousands of shapes misses every cache. */
function withSharedShape(column: StoredColumn): StoredColumn {
  return Object.fromEntries(Object.entries(column)) as unknown as StoredColumn;
}

async function* readGroup(
  { group, chunks }: OpenGroup,
  columns: readonly StoredColumn[],
  from: number,
  arena: Arena,
): AsyncGenerator<RecordBatch> {
  const leaves = columns.flatMap(({ leaves }) => leaves);
  const slicers = leaves.map((leaf, at) => new ChunkSlicer(chunks[at]!, leaf, arena));
  const size = Math.ceil(group.chunks.reduce((sum, { bytes }) => sum + bytes, 0) / group.rows);
  const decodedBytes = chunks.reduce((sum, { chunk }) => sum + chunk.plainBytes + VALUE_BYTES * chunk.values, 1);
  // Indexes into a dictionary take less than a string's length alone does.
  const makesText = chunks.some(({ chunk }, at) => leaves[at]!.text && chunk.plainBytes > 4 * chunk.values);
  const mostRows = makesText ? TEXT_SLICE_ROWS : SLICE_ROWS;
  const sliceRows = Math.max(1, Math.min(mostRows, Math.floor((SLICE_BYTES * group.rows) / decodedBytes)));
  const [blank, maker] = [blankMaker(columns), rowMaker(columns)];
  const unwanted = from - group.firstRow;
  for (let done = 0, rows = 0; done < group.rows; done += rows) {
    rows = Math.min(sliceRows, (done < unwanted ? unwanted : group.rows) - done);
    arena.reset();
    const slices = await pMap(slicers, (slicer) => slicer.next(rows), { concurrency: LEAVES_AT_ONCE });
    if (done < unwanted) continue;
    const values = columns.map((column) => valuesOf(column, slices.splice(0, column.leaves.length), rows, arena));
    yield new ParquetRows(columns, values, { firstRow: group.firstRow + done, rows, size, arena }, maker, blank);
  }
}

function valuesOf({ nested }: StoredColumn, slices: readonly Slice[], rows: number, arena: Arena): Stored {
  if (!nested) return slices[0] ?? { values: new Array<null>(rows).fill(null) };
  return {
    values: nested.assemble(
      slices.map((slice) => ({ ...slice, values: entriesOf(slice, arena) })),
      rows,
    ),
  };
}
