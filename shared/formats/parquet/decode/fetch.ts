import pMap from "p-map";
import { KB, MB } from "../../../base/units.ts";
import { FileWindow, type ParquetFile } from "./file.ts";
import type { Chunk, RowGroup } from "./footer.ts";

/** The windows of a row group's chunks share this much memory, each in proportion to its chunk's size. */
const ALL_WINDOWS_BYTES = 48 * MB;
const MIN_WINDOW_BYTES = 256 * KB;
const MAX_REQUEST_BYTES = 16 * MB;
/** Fetching this many unwanted bytes costs less than another request. */
const MAX_GAP_BYTES = 64 * KB;
/** A chunk counts for this much more than its size, which bounds how many tiny ones are held at once. */
const CHUNK_OVERHEAD_BYTES = KB;
const REQUESTS_AT_ONCE = 16;

export interface OpenChunk {
  readonly chunk: Chunk;
  readonly window: FileWindow;
}

export interface OpenGroup {
  readonly group: RowGroup;
  /** One for each of the leaves asked for. */
  readonly chunks: readonly OpenChunk[];
}

interface Request {
  readonly start: number;
  end: number;
  readonly chunks: Chunk[];
}

/** Small chunks that lie close together are fetched by one request, across row groups. Large ones are read in windows. */
export async function* openGroups(
  file: ParquetFile,
  groups: readonly RowGroup[],
  leaves: readonly number[],
): AsyncGenerator<OpenGroup> {
  for (let next = 0; next < groups.length; ) {
    const together: RowGroup[] = [];
    const windowBytes = new Map<Chunk, number>();
    for (let bytes = 0, previousEnd = 0; next < groups.length; next++) {
      const chunks = chunksOf(groups[next]!, leaves);
      for (const chunk of chunks) {
        bytes += CHUNK_OVERHEAD_BYTES + chunk.bytes + Math.min(Math.abs(chunk.start - previousEnd), MAX_GAP_BYTES);
        previousEnd = chunk.start + chunk.bytes;
      }
      if (together.length > 0 && bytes > MAX_REQUEST_BYTES) break;
      together.push(groups[next]!);
      const share = ALL_WINDOWS_BYTES / chunks.reduce((sum, chunk) => sum + chunk.bytes, 1);
      for (const chunk of chunks) {
        windowBytes.set(chunk, Math.min(MAX_REQUEST_BYTES, Math.max(MIN_WINDOW_BYTES, Math.ceil(chunk.bytes * share))));
      }
    }
    const fetched = await fetchWhole(
      file,
      [...windowBytes].filter(([chunk, limit]) => chunk.bytes <= limit).map(([chunk]) => chunk),
    );
    for (const group of together) {
      const chunks = chunksOf(group, leaves).map((chunk): OpenChunk => {
        const span = { start: chunk.start, end: chunk.start + chunk.bytes };
        return { chunk, window: new FileWindow(file, span, windowBytes.get(chunk)!, fetched.get(chunk)) };
      });
      for (const { chunk } of chunks) fetched.delete(chunk);
      yield { group, chunks };
    }
  }
}

function chunksOf(group: RowGroup, leaves: readonly number[]): Chunk[] {
  return leaves.map((leaf) => {
    const chunk = group.chunks[leaf];
    if (!chunk || chunk.bytes < 0) throw new Error("its footer is damaged");
    if (chunk.start === 0) throw new Error("a column that is encrypted or kept in another file is not supported");
    return chunk;
  });
}

async function fetchWhole(file: ParquetFile, chunks: Chunk[]): Promise<Map<Chunk, Buffer>> {
  const requests: Request[] = [];
  for (const chunk of chunks.sort((a, b) => a.start - b.start)) {
    const last = requests.at(-1);
    const end = chunk.start + chunk.bytes;
    if (last && chunk.start - last.end <= MAX_GAP_BYTES && end - last.start <= MAX_REQUEST_BYTES) {
      last.end = Math.max(last.end, end);
      last.chunks.push(chunk);
    } else requests.push({ start: chunk.start, end, chunks: [chunk] });
  }
  const fetched = new Map<Chunk, Buffer>();
  const send = async ({ start, end, chunks }: Request): Promise<void> => {
    const bytes = await file.read(start, end);
    for (const chunk of chunks)
      fetched.set(chunk, bytes.subarray(chunk.start - start, chunk.start - start + chunk.bytes));
  };
  await pMap(requests, send, { concurrency: REQUESTS_AT_ONCE });
  return fetched;
}
