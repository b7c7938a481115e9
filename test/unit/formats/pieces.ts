import type { Format } from "../../../shared/api/formats.ts";
import type { ByteSource, Piece, Tally } from "../../../shared/formats/reader.ts";
import { readerFor } from "../../../shared/formats/readers.ts";

export interface Read {
  readonly record: unknown;
  readonly problem: string | undefined;
  readonly offset: number;
  readonly size: number;
}

interface Cuts {
  readonly path?: string;
  readonly splitSize?: number;
  readonly readSize?: number;
  readonly tally?: Tally;
  /** Reads only one of the pieces, from an offset. */
  readonly resume?: { readonly index: number; readonly from: number };
  readonly onRead?: (start: number, end: number) => void;
}

/** Reads a file as a run does: cuts it into pieces, scans them, chains their states and reads each alone. */
export async function readPieces(format: Format, content: string | Uint8Array, cuts: Cuts = {}): Promise<Read[][]> {
  const data = Buffer.from(content);
  const { path = "/in/file", splitSize = data.length, readSize = data.length } = cuts;
  const source: ByteSource = {
    async *read(_, { start, end }) {
      if (start < 0 || end > data.length) throw new Error(`read outside the file: ${start} to ${end}`);
      cuts.onRead?.(start, end);
      for (let at = start; at < end; at += readSize) yield data.subarray(at, Math.min(end, at + readSize));
    },
  };
  const reader = await readerFor(format);
  const step = Math.max(1, reader.splittable(path) ? splitSize : data.length);
  const pieces: Read[][] = [];
  for (let start = 0, state = 0; start === 0 || start < data.length; start += step) {
    const piece: Piece = { path, size: data.length, version: "1", start, end: Math.min(data.length, start + step) };
    const reads: Read[] = [];
    const passed = cuts.resume && cuts.resume.index !== pieces.length;
    for await (const batch of passed
      ? []
      : reader.read(source, { ...piece, state, from: cuts.resume?.from }, cuts.tally)) {
      while (batch.next())
        reads.push({ record: batch.record, problem: batch.problem, offset: batch.offset, size: batch.size });
    }
    pieces.push(reads);
    if (reader.scan && piece.end < data.length) state = (await reader.scan(source, piece))[state]!;
  }
  return pieces;
}

export async function read(format: Format, content: string | Uint8Array, cuts?: Cuts): Promise<Read[]> {
  return (await readPieces(format, content, cuts)).flat();
}

/** The records alone. A bad record is thrown. */
export async function records(format: Format, content: string | Uint8Array, cuts?: Cuts): Promise<unknown[]> {
  return (await read(format, content, cuts)).map(({ record, problem, offset }) => {
    if (problem) throw new Error(`${offset}: ${problem}`);
    return record;
  });
}

/** Every split size, each with the read sizes given, or else with all. */
export function* everyCut(content: string | Uint8Array, readSizes?: number[]): Generator<Cuts> {
  const sizes = Array.from({ length: Buffer.from(content).length }, (_, at) => at + 1);
  for (const splitSize of sizes) for (const readSize of readSizes ?? sizes) yield { splitSize, readSize };
}
