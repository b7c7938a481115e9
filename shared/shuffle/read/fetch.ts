import { rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import pMap from "p-map";
import { isLocalFile, type Store } from "../../store/store.ts";
import {
  bytesInFile,
  bytesInMemory,
  CorruptSegment,
  readSegment,
  type SegmentBytes,
  type SegmentRange,
  verifySegment,
} from "../codec/segment.ts";
import { type SortedRun, tempFile } from "../merge/sorted-runs.ts";
import type { Shuffle } from "../shuffle.ts";

const CONCURRENCY = 16;
const TRIES = 3;

/** Brings segments within reach of a synchronous merge: into memory while the sort buffer lasts, then to disk. */
export async function fetchSegments(
  shuffle: Shuffle,
  store: Store,
  segments: readonly SegmentRange[],
): Promise<SortedRun[]> {
  let memory = shuffle.settings.sortBuffer;
  const failures: unknown[] = [];
  const fetchOne = async (segment: SegmentRange): Promise<SortedRun> => {
    if (isLocalFile(segment.path)) return runOf(bytesInFile(segment));
    const size = segment.end - segment.start;
    if (size <= memory) {
      memory -= size;
      return runOf(await verified(() => toMemory(store, segment)));
    }
    const file = tempFile(shuffle);
    return runOf(await verified(() => toDisk(store, segment, file)), () => rmSync(file, { force: true }));
  };
  // After a failure nothing more begins, but what has begun ends first: the caller is about to remove the folder.
  const runs = await pMap(
    segments.filter(({ start, end }) => end > start),
    (segment) => (failures.length > 0 ? undefined : fetchOne(segment).catch((error) => void failures.push(error))),
    { concurrency: CONCURRENCY },
  );
  if (failures.length > 0) throw failures[0];
  return runs as SortedRun[];
}

function runOf(bytes: SegmentBytes, discard: () => void = () => {}): SortedRun {
  return { bytes: bytes.size, blocks: () => readSegment(bytes), discard };
}

async function verified(download: () => Promise<SegmentBytes>): Promise<SegmentBytes> {
  for (let tries = 1; ; tries++) {
    try {
      const bytes = await download();
      verifySegment(bytes);
      return bytes;
    } catch (error) {
      if (!(error instanceof CorruptSegment) || tries === TRIES) throw error;
    }
  }
}

async function toMemory(store: Store, { path, start, end }: SegmentRange): Promise<SegmentBytes> {
  const bytes = Buffer.allocUnsafeSlow(end - start);
  let size = 0;
  for await (const chunk of store.read(path, { start, end })) size += chunk.copy(bytes, size);
  return { ...bytesInMemory(path, bytes.subarray(0, size)), size: bytes.length };
}

async function toDisk(store: Store, { path, start, end }: SegmentRange, file: string): Promise<SegmentBytes> {
  await writeFile(file, store.read(path, { start, end }));
  return { ...bytesInFile({ path: file, start: 0, end: end - start }), path };
}
