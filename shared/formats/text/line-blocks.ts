import { RunError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { KB, MB } from "../../base/units.ts";
import type { ByteSource, Piece } from "../reader.ts";
import { LineEnds } from "./line-ends.ts";
import { overrunOf, type TextFiles } from "./text-files.ts";

/** Whole lines with their line ends, undecoded. */
export interface LineBlock {
  readonly bytes: Buffer;
  readonly offset: number;
}

/** So large that the asynchronous code around the blocks runs too seldom for V8 to spend time on compiling it. */
const BLOCK_BYTES = MB;

/**
 * The lines that begin inside a piece, in blocks. A line belongs to the piece that holds its first byte, so a reader
 * starts one character early, drops everything through the first line end, and runs on to finish its last line.
 */
export async function* lineBlocks(source: ByteSource, piece: Piece, files: TextFiles): AsyncGenerator<LineBlock> {
  const ends = new LineEnds(files.encoding);
  const start = piece.from || ends.align(piece.start);
  // A record is known to begin at `piece.from`.
  let foreign = start > 0 && !piece.from;
  const from = foreign ? start - ends.width : start;
  const { chunks, end: pieceEnd } = await files.open(source, piece, from);
  // The first line belongs to the first piece, even one that ends inside the byte order mark.
  const end = Math.max(Number.isFinite(pieceEnd) ? ends.align(pieceEnd) : pieceEnd, foreign ? 0 : from + ends.width);
  // A piece that lies inside one long line has no need to find its end.
  const firstLineBytes = foreign ? end - from + 2 * ends.width : Number.POSITIVE_INFINITY;

  for await (let { bytes, offset } of wholeLines(chunks, from, firstLineBytes, ends, piece.path)) {
    const first = foreign ? ends.after(bytes, 0) : offset === 0 ? ends.byteOrderMark(bytes) : 0;
    foreign = false;
    if (offset + first >= end && (offset > 0 || start > 0)) return;
    const last = offset + bytes.length >= end;
    if (last) bytes = bytes.subarray(0, ends.after(bytes, end - offset - ends.width));
    if (first < bytes.length) yield { bytes: bytes.subarray(first), offset: offset + first };
    if (last) return;
  }
}

/** The lines after a piece, for a record that runs on past it. They are fetched in growing steps. */
export async function* blocksAfter(source: ByteSource, piece: Piece, files: TextFiles): AsyncGenerator<LineBlock> {
  for (let start = piece.end, step = overrunOf(piece); start < piece.size; start += step, step *= 4) {
    yield* lineBlocks(source, { ...piece, start, end: Math.min(piece.size, start + step), from: undefined }, files);
  }
}

/** Gives nothing if the first line is longer than `firstLineBytes`. */
async function* wholeLines(
  chunks: AsyncIterable<Buffer>,
  from: number,
  firstLineBytes: number,
  ends: LineEnds,
  path: string,
): AsyncGenerator<LineBlock> {
  let offset = from;
  let held: Buffer[] = [];
  let heldBytes = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      const slice = chunk.subarray(at, at + (held.length > 0 ? Math.min(BLOCK_BYTES, heldBytes + KB) : BLOCK_BYTES));
      const cut = ends.lastCut(slice, heldBytes, held.at(-1));
      if (cut >= 0) {
        const whole = slice.subarray(0, cut);
        const bytes = held.length > 0 ? Buffer.concat([...held, whole]) : whole;
        yield { bytes, offset };
        offset += bytes.length;
        held = [];
        heldBytes = 0;
      }
      // What follows a cut begins the next slice, so little more than a line that crosses chunks is copied.
      at += cut > 0 ? cut : slice.length;
      if (cut > 0) continue;
      held.push(slice);
      heldBytes += slice.length;
      // UTF-16 chunks that end inside a character can hide a lone CR from `lastCut`, so the held bytes are searched once.
      const justPast = offset === from && heldBytes > firstLineBytes && heldBytes - slice.length <= firstLineBytes;
      if (justPast && ends.find(Buffer.concat(held), 0) === heldBytes) return;
      if (heldBytes > LIMITS.lineBytes) {
        throw new RunError(
          `${path}, byte ${offset}: a line is longer than the limit of ${LIMITS.lineBytes / MB} MB. ` +
            "Read a JSON document with json(), and records that end otherwise with text({ delimiter }).",
          { file: path, offset },
        );
      }
    }
  }
  if (heldBytes > 0) yield { bytes: Buffer.concat(held), offset };
}
