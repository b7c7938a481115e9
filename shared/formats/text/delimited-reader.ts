import { RunError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { KB, MB } from "../../base/units.ts";
import { readAll } from "../../store/store.ts";
import { type ListedRecord, ListedRecords } from "../listed-records.ts";
import type { ByteSource, Piece, Reader, RecordBatch } from "../reader.ts";
import { Delimiter } from "./delimiter.ts";
import { LineEnds } from "./line-ends.ts";
import { LineDecoder } from "./lines.ts";
import { mayBeCut, TextFiles } from "./text-files.ts";

/** Bounds how many records a batch holds. */
const STEP_BYTES = 64 * KB;

/** Records end at a string. A record belongs to the piece that holds its first byte. */
export class DelimitedReader implements Reader {
  readonly unit = "byte";
  readonly splittable = mayBeCut;
  private readonly decoder: LineDecoder;
  private readonly files: TextFiles;
  private readonly ends: LineEnds;
  private readonly delimiter: Delimiter;
  /** The delimiter, if a file with other line ends would hide it. A lone LF is taken to be meant. */
  private readonly withLineFeeds: string | undefined;

  constructor(delimiter: string, encoding: string | undefined) {
    this.decoder = new LineDecoder(encoding);
    this.files = new TextFiles(this.decoder.encoding);
    this.ends = new LineEnds(this.decoder.encoding);
    this.delimiter = new Delimiter(delimiter, this.decoder.encoding);
    this.withLineFeeds = delimiter.length > 1 && /^[^\r]*\n[^\r]*$/.test(delimiter) ? delimiter : undefined;
  }

  async *read(source: ByteSource, piece: Piece): AsyncGenerator<RecordBatch> {
    const { delimiter, ends } = this;
    const start = piece.from || piece.start;
    const from = piece.from || (await this.searchStart(source, piece));
    const { chunks, end } = await this.files.open(source, piece, from);
    const owns = (offset: number): boolean => offset >= start && (offset < end || offset === start);
    // `pending` begins at `offset`, and holds the unfinished record that began at `recordAt`.
    let pending: Buffer = Buffer.alloc(0);
    let offset = from;
    // Where the search begins in the middle, the text up to the first delimiter is another piece's.
    let recordAt = from === 0 || piece.from ? from : -1;
    let searched = 0;
    for await (const step of steps(chunks, () => pending.length)) {
      pending = Buffer.concat([pending, step]);
      const records: ListedRecord[] = [];
      let taken = 0;
      for (let at = delimiter.find(pending, searched); at >= 0; at = delimiter.find(pending, taken)) {
        if (owns(recordAt)) records.push(this.record(pending.subarray(taken, at), recordAt, piece.path));
        taken = at + delimiter.length;
        recordAt = offset + taken;
        if (recordAt >= end) break;
      }
      if (records.length > 0) yield new ListedRecords(records);
      searched = Math.max(taken, ends.align(pending.length - delimiter.length));
      if (recordAt >= end && recordAt > start) return;
      if (!owns(recordAt)) {
        if (offset + searched >= end) return;
        taken = searched;
      }
      pending = pending.subarray(taken);
      offset += taken;
      searched -= taken;
      if (pending.length > LIMITS.lineBytes + delimiter.length) throw tooLong(piece.path, recordAt);
    }
    if (!owns(recordAt) || pending.length === (recordAt === 0 ? ends.byteOrderMark(pending) : 0)) return;
    yield new ListedRecords([this.record(pending, recordAt, piece.path)]);
  }

  /** Early enough to see a delimiter that ends where the piece starts. */
  private async searchStart(source: ByteSource, piece: Piece): Promise<number> {
    const { delimiter } = this;
    const latest = this.ends.align(piece.start) - delimiter.length;
    if (latest <= 0) return 0;
    if (await this.files.codecOf(source, piece)) return latest;
    for (let back = 4 * delimiter.length; ; back *= 8) {
      const start = Math.max(0, latest - back);
      const range = { start, end: Math.min(piece.size, latest + delimiter.length), version: piece.version };
      const safe = delimiter.lastSafeStart(await readAll(source.read(piece.path, range)), latest - start);
      if (safe >= 0 || start === 0) return start + Math.max(0, safe);
      if (back > LIMITS.lineBytes) {
        const fault = `the delimiter repeats for more than the limit of ${LIMITS.lineBytes / MB} MB`;
        throw new RunError(`${piece.path}, byte ${start}: ${fault}. Remove that part.`, { file: piece.path });
      }
    }
  }

  private record(stored: Buffer, at: number, path: string): ListedRecord {
    if (stored.length > LIMITS.lineBytes) throw tooLong(path, at);
    const mark = at === 0 ? this.ends.byteOrderMark(stored) : 0;
    const { text, problem } = this.decoder.text(stored.subarray(mark));
    return {
      record: text,
      problem: problem ?? this.hiddenDelimiter(text),
      offset: at + mark,
      size: stored.length - mark + this.delimiter.length,
    };
  }

  /** Two records would otherwise pass for one. */
  private hiddenDelimiter(text: string): string | undefined {
    const { withLineFeeds } = this;
    if (!withLineFeeds || !text.includes("\r") || !text.replace(/\r\n?/g, "\n").includes(withLineFeeds))
      return undefined;
    const actual = JSON.stringify(withLineFeeds.replaceAll("\n", text.includes("\r\n") ? "\r\n" : "\r"));
    return `the record holds the delimiter with other line ends. Set text({ delimiter: ${actual} }), or save the file with LF.`;
  }
}

/** Steps grow with the unfinished record, so that a long one is copied only a few times over. */
async function* steps(chunks: AsyncIterable<Buffer>, pendingBytes: () => number): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += STEP_BYTES) {
      held.push(chunk.subarray(at, at + STEP_BYTES));
      heldBytes += held.at(-1)!.length;
      if (pendingBytes() > STEP_BYTES && heldBytes < pendingBytes() / 4) continue;
      yield held.length === 1 ? held[0]! : Buffer.concat(held);
      held = [];
      heldBytes = 0;
    }
  }
  if (heldBytes > 0) yield Buffer.concat(held);
}

function tooLong(path: string, offset: number): RunError {
  const fault = `a record is longer than the limit of ${LIMITS.lineBytes / MB} MB`;
  const remedy = "Check that the file has the delimiter, with the same line ends.";
  return new RunError(`${path}, byte ${offset}: ${fault}. ${remedy}`, { file: path, offset });
}
