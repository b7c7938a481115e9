import { RunError } from "../api/errors.ts";
import type { CsvOptions } from "../api/formats.ts";
import { KB } from "../api/limits.ts";
import { findLayout, type HeadLine, type Layout } from "./csv-header.ts";
import { CsvRows } from "./csv-rows.ts";
import { isGzip } from "./file-bytes.ts";
import { isWhole, type LineBlock, lineBlocks } from "./line-blocks.ts";
import { LineDecoder } from "./lines.ts";
import type { Piece, Reader, Records, Source, Tally } from "./reader.ts";

/** Every piece of a file judges its layout from these same lines, so all agree. */
const HEAD_BYTES = 64 * KB;
const HEAD_LINES = 128;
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

  async *read(source: Source, piece: Piece, tally: Tally = { emptyRows: 0 }): AsyncGenerator<Records> {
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

  async scan(source: Source, piece: Piece): Promise<number[]> {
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

  private *batch(rows: CsvRows, block: LineBlock): Generator<Records> {
    rows.lines = this.decoder.lines(block);
    yield rows;
    // The next batch depends on every line of this one, whether the caller took them all or not.
    while (rows.next());
  }

  /** The piece's blocks, each with the file's layout. A whole file is fetched once; other pieces fetch its head too. */
  private async *blocks(source: Source, piece: Piece): AsyncGenerator<[Layout, LineBlock]> {
    const { encoding } = this.decoder;
    const own = lineBlocks(source, piece, encoding);
    const top = isWhole(piece)
      ? own
      : lineBlocks(source, { ...piece, start: 0, end: Math.min(piece.size, HEAD_BYTES) }, encoding);
    try {
      const first = top === own ? undefined : await own.next();
      // No line begins in this piece, so it needs no layout.
      if (first?.done) return;
      const head: LineBlock[] = [];
      for (let next = await top.next(); !next.done; next = await top.next()) {
        head.push(next.value);
        if (next.value.offset + next.value.bytes.length >= HEAD_BYTES) break;
      }
      if (top !== own) await top.return(undefined);
      const lines = this.headLines(head);
      const layout = findLayout(lines, this.options, piece.path);
      if (!layout) {
        const last = head.at(-1);
        if (lines.length < HEAD_LINES && (!last || last.offset + last.bytes.length < HEAD_BYTES)) return;
        const fault = `has no header in its first ${HEAD_LINES} lines or ${HEAD_BYTES / KB} KB`;
        throw new RunError(`${piece.path} ${fault}. Remove the empty rows at its top.`, { file: piece.path });
      }
      // The head may hold a very long row, which is let go as soon as it can be.
      lines.length = 0;
      if (first) head.splice(0, head.length, first.value);
      while (head.length > 0) yield [layout, head.shift()!];
      for await (const block of own) yield [layout, block];
    } finally {
      await own.return(undefined);
    }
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
