import { RunError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { KB, MB } from "../../base/units.ts";
import type { ByteSource, Piece } from "../reader.ts";
import { fileBytes } from "./file-bytes.ts";
import { LineEnds } from "./line-ends.ts";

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
export async function* lineBlocks(source: ByteSource, piece: Piece, encoding: string): AsyncGenerator<LineBlock> {
  const ends = new LineEnds(encoding);
  const start = ends.align(piece.start);
  // A compressed file is one piece, and its text runs past its size.
  const end = isWhole(piece) ? Number.POSITIVE_INFINITY : ends.align(piece.end);
  const from = Math.max(0, start - ends.width);
  let foreign = start > 0;
  const chunks = fileBytes(source, piece, from, encoding);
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

export function isWhole(piece: Piece): boolean {
  return piece.start === 0 && piece.end === piece.size;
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
            "Write one record a line; turn a JSON array into JSON Lines first.",
          { file: path, offset },
        );
      }
    }
  }
  if (heldBytes > 0) yield { bytes: Buffer.concat(held), offset };
}
