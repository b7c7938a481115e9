import { RunError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { MB } from "../../base/units.ts";
import { type ListedRecord, ListedRecords } from "../listed-records.ts";
import type { ByteSource, Piece, Reader, RecordBatch } from "../reader.ts";
import { blocksAfter, lineBlocks } from "./line-blocks.ts";
import { LineDecoder, type Lines } from "./lines.ts";
import { mayBeCut, TextFiles } from "./text-files.ts";

/** A record is a line that matches, with the lines after it that do not. It belongs to the piece that has its first line. */
export function multilineReader(recordStart: RegExp, encoding: string | undefined): Reader {
  const decoder = new LineDecoder(encoding);
  const files = new TextFiles(decoder.encoding);
  // With the flag g or y, a test would begin where the last one ended.
  const pattern = new RegExp(
    recordStart.sticky ? `^(?:${recordStart.source})` : recordStart.source,
    recordStart.flags.replace(/[gy]/g, ""),
  );
  return {
    unit: "byte",
    splittable: mayBeCut,
    async *read(source: ByteSource, piece: Piece): AsyncGenerator<RecordBatch> {
      const joiner = new LineJoiner(pattern, piece);
      for await (const block of lineBlocks(source, piece, files)) {
        yield new ListedRecords(joiner.take(decoder.lines(block)));
      }
      if (!joiner.open) return;
      for await (const block of blocksAfter(source, piece, files)) if (joiner.finish(decoder.lines(block))) break;
      yield new ListedRecords([joiner.close()]);
    },
  };
}

class LineJoiner {
  open: { readonly lines: string[]; readonly offset: number; size: number; problem: string | undefined } | undefined;
  private readonly pattern: RegExp;
  private readonly path: string;
  /** Lines above a file's first match are a record too, so that none is lost. */
  private readonly ownsFirstLine: boolean;

  constructor(pattern: RegExp, { path, start }: Piece) {
    this.pattern = pattern;
    this.path = path;
    this.ownsFirstLine = start === 0;
  }

  /** The records that end among some of the piece's own lines. */
  take(lines: Lines): ListedRecord[] {
    const ended: ListedRecord[] = [];
    while (lines.next()) {
      if (this.pattern.test(lines.record) || (!this.open && this.ownsFirstLine)) {
        if (this.open) ended.push(this.close());
        this.open = { lines: [], offset: lines.offset, size: 0, problem: undefined };
      }
      if (this.open) this.add(lines);
    }
    return ended;
  }

  /** Adds lines from past the piece to the open record. True once the next record begins. */
  finish(lines: Lines): boolean {
    while (lines.next()) {
      if (this.pattern.test(lines.record)) return true;
      this.add(lines);
    }
    return false;
  }

  close(): ListedRecord {
    const { lines, offset, size, problem } = this.open!;
    return { record: lines.join("\n"), problem, offset, size };
  }

  private add({ record, size, problem }: Lines): void {
    const open = this.open!;
    open.lines.push(record);
    open.size += size;
    open.problem ??= problem;
    if (open.size <= LIMITS.lineBytes) return;
    throw new RunError(
      `${this.path}, byte ${open.offset}: a record is longer than the limit of ${LIMITS.lineBytes / MB} MB. ` +
        `Check that recordStart, ${this.pattern}, matches the first line of each.`,
      { file: this.path, offset: open.offset },
    );
  }
}
