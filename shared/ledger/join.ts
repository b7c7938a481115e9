import type { SegmentRange } from "../shuffle/codec/segment.ts";

// A join takes two stages. The first only maps: it sorts records by their keys into the shuffle, each map those of one
// side. The maps of the second, which is the job's own, read the joined records in place of files.

/** Whether each map holds one side in memory, or merges its share of both. */
export type JoinMethod = "map" | "shuffle";

export interface JoinPlan {
  readonly method: JoinMethod;
  /** The side that the maps hold; in the shuffle, the smaller one. */
  readonly small: string;
  /** Of both sides, unpacked. */
  readonly bytes: number;
  readonly partitions: number;
  /** How many splits the first stage has. */
  readonly splits: number;
  /** How many of those, from the first on, belong to the small side. */
  readonly smallSplits: number;
}

/** What one map of a join in the shuffle merges. Each side's segments are in input order. */
export interface JoinShare {
  readonly small: readonly SegmentRange[];
  readonly large: readonly SegmentRange[];
  /** Encoded keys in base64: from the first up to, but without, the second. */
  readonly from?: string;
  readonly to?: string;
  /** Set if the range is one hot key, which `of` maps share. */
  readonly slice?: { readonly number: number; readonly of: number };
}
