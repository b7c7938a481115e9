import type { CsvOptions } from "../../api/formats.ts";
import { RunError } from "../../base/errors.ts";
import { KB, MB } from "../../base/units.ts";
import { FileMemo } from "../file-memo.ts";
import type { ByteSource, Piece, Reader, RecordBatch, Tally } from "../reader.ts";
import { blocksAfter, type LineBlock, lineBlocks } from "../text/line-blocks.ts";
import { LineDecoder } from "../text/lines.ts";
import { PickedLines } from "../text/picked-lines.ts";
import { isWhole, mayBeCut, TextFiles } from "../text/text-files.ts";
import { type CsvLayout, findLayout, type HeadLine } from "./header.ts";
import { CsvRows } from "./rows.ts";
import { type CsvSyntax, continuationMark } from "./syntax.ts";

/** Every piece of a file judges its layout from these same lines, so all agree. */
const HEAD_BYTES = 64 * KB;
const HEAD_LINES = 128;
/** A longer line in the head is looked at only if the lines above it leave the layout in doubt. */
const LONG_LINE = 256 * KB;
/** A line of the head that is cut off here is long in any encoding. */
const SHORT_HEAD_BYTES = 2 * MB;

/** A piece's state is 1 if its first line begins inside a quoted cell, and 0 if it begins a row. */
export class CsvReader implements Reader {
  readonly unit = "byte";
  readonly scan: Reader["scan"];
  private readonly options: CsvOptions;
  private readonly decoder: LineDecoder;
  private readonly files: TextFiles;
  private readonly layouts = new FileMemo<CsvLayout | undefined>();

  constructor(options: CsvOptions) {
    this.options = options;
    this.decoder = new LineDecoder(options.encoding);
    this.files = new TextFiles(this.decoder.encoding);
    const mark = continuationMark(options);
    this.scan = mark === undefined ? undefined : (source, piece) => this.scanFor(mark, source, piece);
  }

  splittable(path: string): boolean {
    return mayBeCut(path);
  }

  async *read(source: ByteSource, piece: Piece, tally: Tally = { emptyRows: 0 }): AsyncGenerator<RecordBatch> {
    let rows: CsvRows | undefined;
    for await (const [layout, block] of this.blocks(source, piece)) {
      rows ??= new CsvRows(layout, piece, this.options, tally);
      yield* this.batch(rows, block);
    }
    if (piece.end < piece.size) tally.endState = rows ? Number(rows.inQuotes) : (piece.state ?? 0);
    if (!rows) return;
    rows.passEnd();
    for await (const block of rows.unfinished ? blocksAfter(source, piece, this.files) : []) {
      yield* this.batch(rows, block);
      if (!rows.unfinished) break;
    }
    if (rows.unfinished) yield rows.cutShort();
  }

  private async scanFor(mark: string, source: ByteSource, piece: Piece): Promise<number[]> {
    // The later pieces of a compressed file have no lines.
    if (await this.files.codecOf(source, piece)) return [0, 0];
    const { quote, comment } = this.options;
    const after = (syntax: CsvSyntax, line: string, inside: boolean): boolean =>
      (inside || comment === undefined || !line.startsWith(comment)) && syntax.endsInQuotes(line, inside);
    let [fromOutside, fromInside] = [false, true];
    for await (const [{ syntax, dataStart }, block] of this.blocks(source, piece)) {
      if (!block.bytes.includes(mark.charCodeAt(0))) {
        // A quoted cell stays open through such lines, but an escaped line end reaches only the next.
        if (quote === false) fromOutside = fromInside = false;
        continue;
      }
      for (const lines = this.decoder.lines(block); lines.next(); ) {
        if (block.offset < dataStart && lines.offset < dataStart) continue;
        const met = fromOutside === fromInside;
        fromOutside = after(syntax, lines.record, fromOutside);
        fromInside = met ? fromOutside : after(syntax, lines.record, fromInside);
      }
    }
    return [Number(fromOutside), Number(fromInside)];
  }

  private *batch(rows: CsvRows, block: LineBlock): Generator<RecordBatch> {
    rows.lines = new PickedLines(block, this.decoder, rows.pickPlan);
    yield rows;
    // The next batch depends on every line of this one, whether the caller took them all or not.
    while (rows.next());
  }

  /** The piece's blocks, each with the file's layout. A whole file is fetched once; its pieces share a fetch of its head. */
  private async *blocks(source: ByteSource, piece: Piece): AsyncGenerator<[CsvLayout, LineBlock]> {
    const own = lineBlocks(source, piece, this.files);
    try {
      const whole = isWhole(piece) && !piece.from;
      const first = await takeBlocks(own, whole ? HEAD_BYTES : 0);
      if (first.length === 0) return;
      const layout = await (whole
        ? this.layoutOf(piece, async () => first)
        : this.layouts.of(piece, () => this.layoutOf(piece, (size) => this.fetchHead(source, piece, size))));
      if (!layout) return;
      while (first.length > 0) yield [layout, first.shift()!];
      for await (const block of own) yield [layout, block];
    } finally {
      await own.return(undefined);
    }
  }

  private async fetchHead(source: ByteSource, piece: Piece, upTo: number): Promise<LineBlock[]> {
    const { path, version } = piece;
    // A compressed file cannot be cut short.
    const size = (await this.files.codecOf(source, piece)) ? piece.size : upTo;
    const blocks = lineBlocks(source, { path, version, size, start: 0, end: Math.min(size, HEAD_BYTES) }, this.files);
    return takeBlocks(blocks, HEAD_BYTES).finally(() => blocks.return(undefined));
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
    const { comment } = this.options;
    const uncommented = lines.filter(({ text }) => comment === undefined || !text.startsWith(comment));
    if (layout || (uncommented.length < HEAD_LINES && (!last || last.offset + last.bytes.length < HEAD_BYTES)))
      return layout;
    const fault = `has no header in its first ${HEAD_LINES} lines or ${HEAD_BYTES / KB} KB`;
    throw new RunError(`${piece.path} ${fault}. Remove the empty rows or comments at its top.`, { file: piece.path });
  }

  private headLines(head: readonly LineBlock[]): HeadLine[] {
    const { comment } = this.options;
    const found: HeadLine[] = [];
    let comments = 0;
    for (const block of head) {
      const lines = this.decoder.lines(block);
      while (found.length - comments < HEAD_LINES && lines.next() && lines.offset < HEAD_BYTES) {
        if (comment !== undefined && lines.record.startsWith(comment)) comments++;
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
