import type { CsvOptions } from "../../api/formats.ts";
import { RunError } from "../../base/errors.ts";
import { KB, MB } from "../../base/units.ts";
import type { ByteSource, Piece, Reader, RecordBatch, Tally } from "../reader.ts";
import { isGzip } from "../text/file-bytes.ts";
import { isWhole, type LineBlock, lineBlocks } from "../text/line-blocks.ts";
import { LineDecoder } from "../text/lines.ts";
import { type CsvLayout, findLayout, type HeadLine } from "./header.ts";
import { CsvRows } from "./rows.ts";

/** Every piece of a file judges its layout from these same lines, so all agree. */
const HEAD_BYTES = 64 * KB;
const HEAD_LINES = 128;
/** A longer line in the head is looked at only if the lines above it leave the layout in doubt. */
const LONG_LINE = 256 * KB;
/** A line of the head that is cut off here is long in any encoding. */
const SHORT_HEAD_BYTES = 2 * MB;
const QUOTE = 0x22;

/** A piece's state is 1 if its first line begins inside a quoted cell, and 0 if it begins a row. */
export class CsvReader implements Reader {
  readonly unit = "byte";
  private readonly options: CsvOptions;
  private readonly decoder: LineDecoder;

  constructor(options: CsvOptions) {
    this.options = options;
    this.decoder = new LineDecoder(options.encoding);
  }

  splittable(path: string): boolean {
    return !isGzip(path);
  }

  async *read(source: ByteSource, piece: Piece, tally: Tally = { emptyRows: 0 }): AsyncGenerator<RecordBatch> {
    let rows: CsvRows | undefined;
    for await (const [layout, block] of this.blocks(source, piece)) {
      rows ??= new CsvRows(layout, piece, this.options, tally);
      yield* this.batch(rows, block);
    }
    if (!rows) return;
    rows.pastEnd = true;
    for (let start = piece.end, step = HEAD_BYTES; rows.unfinished && start < piece.size; start += step, step *= 2) {
      const rest = { ...piece, start, end: Math.min(piece.size, start + step) };
      for await (const block of lineBlocks(source, rest, this.decoder.encoding)) {
        yield* this.batch(rows, block);
        if (!rows.unfinished) break;
      }
    }
    if (rows.unfinished) yield rows.cutShort();
  }

  async scan(source: ByteSource, piece: Piece): Promise<number[]> {
    let [fromOutside, fromInside] = [false, true];
    for await (const [{ syntax, dataStart }, block] of this.blocks(source, piece)) {
      if (!block.bytes.includes(QUOTE)) continue;
      for (const lines = this.decoder.lines(block); lines.next(); ) {
        if (block.offset < dataStart && lines.offset < dataStart) continue;
        const met = fromOutside === fromInside;
        fromOutside = syntax.endsInQuotes(lines.record, fromOutside);
        fromInside = met ? fromOutside : syntax.endsInQuotes(lines.record, fromInside);
      }
    }
    return [Number(fromOutside), Number(fromInside)];
  }

  private *batch(rows: CsvRows, block: LineBlock): Generator<RecordBatch> {
    rows.lines = this.decoder.lines(block);
    yield rows;
    // The next batch depends on every line of this one, whether the caller took them all or not.
    while (rows.next());
  }

  /** The piece's blocks, each with the file's layout. A whole file is fetched once; other pieces fetch its head too. */
  private async *blocks(source: ByteSource, piece: Piece): AsyncGenerator<[CsvLayout, LineBlock]> {
    const own = lineBlocks(source, piece, this.decoder.encoding);
    try {
      const first = await takeBlocks(own, isWhole(piece) ? HEAD_BYTES : 0);
      if (first.length === 0) return;
      const headOf = async (size: number): Promise<LineBlock[]> => {
        if (isWhole(piece)) return first;
        const top = { ...piece, size, start: 0, end: Math.min(size, HEAD_BYTES) };
        const blocks = lineBlocks(source, top, this.decoder.encoding);
        return takeBlocks(blocks, HEAD_BYTES).finally(() => blocks.return(undefined));
      };
      const layout = await this.layoutOf(piece, headOf);
      if (!layout) return;
      while (first.length > 0) yield [layout, first.shift()!];
      for await (const block of own) yield [layout, block];
    } finally {
      await own.return(undefined);
    }
  }

  /** `headOf` gives the head of the file as if it ended at `size`. Undefined if the file has no rows. */
  private async layoutOf(piece: Piece, headOf: (size: number) => Promise<LineBlock[]>): Promise<CsvLayout | undefined> {
    let head = await headOf(Math.min(piece.size, SHORT_HEAD_BYTES));
    let lines = this.headLines(head);
    if (lines.some(({ text }) => text.length > LONG_LINE)) {
      const plain =
        plainLayout(lines.slice(0, -1), this.options, piece.path) ?? headlessLayout(lines, this.options, piece.path);
      if (plain) return plain;
      head = await headOf(piece.size);
      lines = this.headLines(head);
    }
    const layout = findLayout(lines, this.options, piece.path);
    const last = head.at(-1);
    if (layout || (lines.length < HEAD_LINES && (!last || last.offset + last.bytes.length < HEAD_BYTES))) return layout;
    const fault = `has no header in its first ${HEAD_LINES} lines or ${HEAD_BYTES / KB} KB`;
    throw new RunError(`${piece.path} ${fault}. Remove the empty rows at its top.`, { file: piece.path });
  }

  private headLines(head: readonly LineBlock[]): HeadLine[] {
    const found: HeadLine[] = [];
    for (const block of head) {
      const lines = this.decoder.lines(block);
      while (found.length < HEAD_LINES && lines.next() && lines.offset < HEAD_BYTES) {
        found.push({ text: lines.record, offset: lines.offset, problem: lines.problem });
      }
    }
    return found;
  }
}

/** The next blocks, up to the first that reaches a position. */
async function takeBlocks(blocks: AsyncGenerator<LineBlock>, position: number): Promise<LineBlock[]> {
  const taken: LineBlock[] = [];
  for (let next = await blocks.next(); !next.done; next = await blocks.next()) {
    taken.push(next.value);
    if (next.value.offset + next.value.bytes.length >= position) break;
  }
  return taken;
}

/** The layout that some lines show, if they leave no doubt that a further row could settle. */
function plainLayout(lines: readonly HeadLine[], options: CsvOptions, path: string): CsvLayout | undefined {
  try {
    const layout = findLayout(lines, options, path);
    const plain = layout?.header.every(Boolean) && lines.at(-1)!.text.includes(layout.syntax.delimiter);
    return plain && layout!.width > 1 ? layout : undefined;
  } catch (error) {
    if (error instanceof RunError) return undefined;
    throw error;
  }
}

/** Given the columns of a file with no header, only the delimiter is missing. It stands before a long row's first quote. */
function headlessLayout(lines: readonly HeadLine[], options: CsvOptions, path: string): CsvLayout | undefined {
  if (options.header !== false || !options.columns) return undefined;
  const long = lines.at(-1)!;
  const text = long.text.slice(0, LONG_LINE).split('"', 1)[0]!;
  const layout = plainLayout([...lines.slice(0, -1), { ...long, text }], options, path);
  return layout && text.replace(/ $/, "").endsWith(layout.syntax.delimiter) ? layout : undefined;
}
