import pMap from "p-map";
import type { Store } from "../../store/store.ts";
import { FAN_OUT } from "../../store/store.ts";
import type { SegmentRange } from "../codec/segment.ts";
import type { KeyRange } from "../codec/segment-index.ts";
import { SegmentIndex } from "../codec/segment-index.ts";
import { fetchToMemory, rangeBytes } from "./fetch.ts";

/** A segment in its object. Its index lies from `end` to `indexEnd`. */
export interface IndexedSegment extends SegmentRange {
  readonly indexEnd: number;
}

/** How many keys are tried at a time as the end of a range. */
const CANDIDATES = 4096;

/** The indexes of all the segments of a partition. */
export class PartitionIndex {
  private readonly segments: readonly IndexedSegment[];
  private readonly indexes: readonly SegmentIndex[];

  static async read(store: Pick<Store, "read">, segments: readonly IndexedSegment[]): Promise<PartitionIndex> {
    const readOne = async ({ path, start, end, indexEnd }: IndexedSegment): Promise<SegmentIndex> =>
      new SegmentIndex(await fetchToMemory(store, { path, start: end, end: indexEnd }), end - start);
    return new PartitionIndex(segments, await pMap(segments, readOne, { concurrency: FAN_OUT }));
  }

  private constructor(segments: readonly IndexedSegment[], indexes: readonly SegmentIndex[]) {
    this.segments = segments;
    this.indexes = indexes;
  }

  /** What must be fetched for a range of keys. */
  partsOf(range: KeyRange): SegmentRange[] {
    return this.segments.map(({ path, start }, at) => {
      const part = this.indexes[at]!.bytesOf(range);
      return { path, start: start + part.start, end: start + part.end };
    });
  }

  /**
   * Where the longest range of at most `mostBytes` ends that begins as `range` does. If even the shortest is larger,
   * because one group is, it is where the shortest ends. The end is always past the beginning.
   */
  endOfRange(range: KeyRange, mostBytes: number): Buffer | undefined {
    const fits = (to: Buffer | undefined): boolean => rangeBytes(this.partsOf({ from: range.from, to })) <= mostBytes;
    let { to } = range;
    while (!fits(to)) {
      const keys = this.keysInside({ from: range.from, to });
      let low = 0;
      for (let high = keys.length; low < high; ) {
        const middle = (low + high) >>> 1;
        if (fits(keys[middle])) low = middle + 1;
        else high = middle;
      }
      if (keys.length === 0) break;
      to = keys[Math.max(0, low - 1)];
    }
    return to;
  }

  /** Evenly spaced keys of the index that lie strictly inside a range, in order. */
  private keysInside({ from, to }: KeyRange): Buffer[] {
    const spans = this.indexes.map((index) => ({
      index,
      first: from ? index.countWhile((key) => key.compare(from) <= 0) : 0,
      end: to ? index.countWhile((key) => key.compare(to) < 0) : index.length,
    }));
    const step = Math.ceil(spans.reduce((total, { first, end }) => total + end - first, 0) / CANDIDATES);
    const keys: Buffer[] = [];
    let passed = 0;
    for (const { index, first, end } of spans) {
      for (let entry = first; entry < end; entry++) if (passed++ % step === 0) keys.push(index.key(entry));
    }
    return keys.sort(Buffer.compare);
  }
}
