import { KB } from "../../base/units.ts";
import { gunzip } from "../compression/gunzip.ts";
import type { ByteSource, Piece } from "../reader.ts";
import { refuseByName, refuseBySignature, SIGNATURE_BYTES } from "./not-text.ts";

/** Enough to finish a usual last line in the same request. */
const OVERRUN_BYTES = 64 * KB;

/** As in Hadoop, compression goes by extension. */
export function isGzip(path: string): boolean {
  return /\.gz$/i.test(path);
}

/** A file's uncompressed bytes from `from` on. Past the piece's end they are fetched only as they are asked for. */
export function fileBytes(source: ByteSource, piece: Piece, from: number, encoding: string): AsyncIterable<Buffer> {
  refuseByName(piece.path);
  const compressed = isGzip(piece.path) && piece.size > 0;
  const chunks = compressed ? gunzip(stored(source, piece, 0), piece.path) : stored(source, piece, from);
  return from === 0 ? checked(chunks, piece.path, encoding) : chunks;
}

/** Holds back the first bytes until they are known to be text. */
async function* checked(chunks: AsyncIterable<Buffer>, path: string, encoding: string): AsyncGenerator<Buffer> {
  let head: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes: Buffer = head?.length ? Buffer.concat([head, chunk]) : chunk;
    if (head && bytes.length < SIGNATURE_BYTES) {
      head = bytes;
      continue;
    }
    if (head) refuseBySignature(path, bytes, encoding);
    head = undefined;
    yield bytes;
  }
  if (!head) return;
  refuseBySignature(path, head, encoding);
  yield head;
}

async function* stored(source: ByteSource, piece: Piece, from: number): AsyncGenerator<Buffer> {
  let start = from;
  for (let overrun = OVERRUN_BYTES; start < piece.size; overrun *= 4) {
    const end = Math.min(piece.size, Math.max(start, piece.end) + overrun);
    yield* source.read(piece.path, { start, end, version: piece.version });
    start = end;
  }
}
