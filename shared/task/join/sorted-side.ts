import { RunError } from "../../base/errors.ts";
import type { SegmentRange } from "../../shuffle/codec/segment.ts";
import type { KeyRange } from "../../shuffle/codec/segment-index.ts";
import { Groups } from "../../shuffle/merge/groups.ts";
import { mergedBlocks } from "../../shuffle/merge/merge.ts";
import { mergeDown } from "../../shuffle/merge/sorted-runs.ts";
import { fetchSegments, unreadableFile } from "../../shuffle/read/fetch.ts";
import type { Shuffle } from "../../shuffle/shuffle.ts";
import type { Store } from "../../store/store.ts";

/** The records of one side of a join, in the order of their keys. */
export interface SortedSide {
  readonly groups: Groups;
  close(): void;
}

export type OpenSide = (segments: readonly SegmentRange[], range?: KeyRange) => Promise<SortedSide>;

/** Two sides are open at once, so each has half of the memory. */
export function sideOpener(store: Store, whole: Shuffle): OpenSide {
  const shuffle = { ...whole, settings: { ...whole.settings, sortBuffer: Math.ceil(whole.settings.sortBuffer / 2) } };
  return async (segments, range) => {
    const runs = mergeDown(shuffle, await fetchSegments(shuffle, store, segments), 1, mergedBlocks);
    const groups = new Groups(
      runs.map((run) => run.blocks(0)),
      undefined,
      range,
    );
    const close = (): void => {
      groups.cursor.close();
      for (const run of runs) run.discard();
    };
    return { groups, close };
  };
}

/** The stage that wrote a side is sealed, so its maps cannot be done again. */
export function asLostSide(error: unknown): unknown {
  const file = unreadableFile(error);
  return file ? new RunError(`${file} is missing or damaged. Start a new run.`, { file }, error) : error;
}
