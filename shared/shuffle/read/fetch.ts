import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import pMap from "p-map";
import { RunError } from "../../base/errors.ts";
import type { Store } from "../../store/store.ts";
import { isLocalFile } from "../../store/store.ts";
import type { SegmentBytes, SegmentRange } from "../codec/segment.ts";
import { bytesInFile, bytesInMemory, CorruptSegment, readSegment, verifySegment } from "../codec/segment.ts";
import { mergedBlocks } from "../merge/merge.ts";
import type { SortedRun } from "../merge/sorted-runs.ts";
import { finishStepsInTurns, spillInSteps, tempFile } from "../merge/sorted-runs.ts";
import type { Shuffle } from "../shuffle.ts";

const CONCURRENCY = 16;
const TRIES = 3;

type ByteStore = Pick<Store, "read">;

export function rangeBytes(segments: readonly SegmentRange[]): number {
  return segments.reduce((total, { start, end }) => total + end - start, 0);
}

/**
 * Brings segments within reach of a synchronous merge, and gives them in their order. `startAt`, from 0 to 1, says with
 * which to begin, so that the reducers of a stage do not all ask for the same object at once.
 */
export async function fetchSegments(
  shuffle: Shuffle,
  store: ByteStore,
  all: readonly SegmentRange[],
  startAt = 0,
): Promise<SortedRun[]> {
  const segments = all.filter(({ start, end }) => end > start);
  if (segments.every(({ path }) => isLocalFile(path))) return segments.map((segment) => runOf(bytesInFile(segment)));
  const { sortBuffer, mergeFactor } = shuffle.settings;
  if (segments.length > mergeFactor && rangeBytes(segments) > sortBuffer)
    return fetchMerging(shuffle, store, segments, startAt);

  let memory = sortBuffer;
  return inTurn(segments, startAt, CONCURRENCY, async (segment) => {
    if (segment.end - segment.start > memory) return fetchToDisk(shuffle, store, segment);
    memory -= segment.end - segment.start;
    return runOf(await fetchToMemory(store, segment));
  });
}

/** Too many for one merge: neighbours are merged to disk from one half of the memory while the other half fills. */
function fetchMerging(
  shuffle: Shuffle,
  store: ByteStore,
  segments: SegmentRange[],
  startAt: number,
): Promise<SortedRun[]> {
  const { sortBuffer, mergeFactor } = shuffle.settings;
  const halfBytes = Math.floor(sortBuffer / 2);
  const batches = neighbours(segments, halfBytes, mergeFactor);
  const lone = batches.every((batch) => batch.length === 1);
  const idle: Buffer[] = [];
  return inTurn(batches, startAt, lone ? CONCURRENCY : 2, async (batch) => {
    if (batch.length === 1) return fetchToDisk(shuffle, store, batch[0]!);
    const half = idle.pop() ?? Buffer.allocUnsafeSlow(halfBytes);
    let filled = 0;
    const fetched = await inTurn(batch, (startAt * batches.length) % 1, CONCURRENCY / 2, (segment) => {
      const start = filled;
      filled += segment.end - segment.start;
      return fetchToMemory(store, segment, half.subarray(start, filled));
    });
    const run = await finishStepsInTurns(spillInSteps(shuffle, 1, () => mergedBlocks(fetched.map(readSegment))));
    shuffle.counters.mergePasses++;
    idle.push(half);
    return run;
  });
}

function neighbours(segments: readonly SegmentRange[], mostBytes: number, mostSegments: number): SegmentRange[][] {
  const batches: SegmentRange[][] = [];
  for (const segment of segments) {
    const last = batches.at(-1);
    if (last && last.length < mostSegments && rangeBytes([...last, segment]) <= mostBytes) last.push(segment);
    else batches.push([segment]);
  }
  return batches;
}

/** After a failure nothing more begins, but what has begun ends first: the caller is about to remove the folder. */
async function inTurn<Item, Result>(
  items: readonly Item[],
  startAt: number,
  concurrency: number,
  fetch: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const first = Math.floor(startAt * items.length);
  const fetchOne = async (turn: number): Promise<void> => {
    const at = (first + turn) % items.length;
    if (failures.length === 0) results[at] = await fetch(items[at]!);
  };
  await pMap(items.keys(), (turn) => fetchOne(turn).catch((error) => failures.push(error)), { concurrency });
  if (failures.length > 0) throw failures[0];
  return results;
}

function runOf(bytes: SegmentBytes, discard: () => void = () => {}): SortedRun {
  return { bytes: bytes.size, blocks: () => readSegment(bytes), discard };
}

export function fetchToMemory(
  store: ByteStore,
  { path, start, end }: SegmentRange,
  room: Buffer = Buffer.allocUnsafeSlow(end - start),
): Promise<SegmentBytes> {
  return verified(async () => {
    let size = 0;
    for await (const chunk of store.read(path, { start, end })) size += chunk.copy(room, size);
    return { ...bytesInMemory(path, room.subarray(0, size)), size: room.length };
  }).then((bytes) => ({ ...bytes, isVerified: true }));
}

async function fetchToDisk(shuffle: Shuffle, store: ByteStore, { path, start, end }: SegmentRange): Promise<SortedRun> {
  const file = tempFile(shuffle);
  const bytes = await verified(async () => {
    // The writes are synchronous so that the disk has no say in the order of requests, which a simulation replays.
    const descriptor = openSync(file, "w");
    try {
      for await (const chunk of store.read(path, { start, end })) writeFileSync(descriptor, chunk);
    } finally {
      closeSync(descriptor);
    }
    return { ...bytesInFile({ path: file, start: 0, end: end - start }), path };
  });
  return runOf(bytes, () => rmSync(file, { force: true }));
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

/** The file that an error found missing, cut short or damaged. */
export function unreadableFile(error: unknown): string | undefined {
  if (error instanceof CorruptSegment) return error.path;
  // A refusal, such as denied access, has a cause.
  return error instanceof RunError && error.cause === undefined ? error.place.file : undefined;
}
