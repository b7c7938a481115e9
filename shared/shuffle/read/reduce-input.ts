import type { AnyAggregator } from "../../api/aggregator.ts";
import { addsOf } from "../../api/aggregators/totals.ts";
import type { Store } from "../../store/store.ts";
import { describeKey } from "../codec/key-reader.ts";
import type { SegmentRange } from "../codec/segment.ts";
import { addValues, aggregatorOf, mergeStates } from "../merge/combine.ts";
import { Groups } from "../merge/groups.ts";
import type { Shuffle } from "../shuffle.ts";
import type { MergedGroups, SegmentOptions } from "./merged-groups.ts";
import { mergeSegments } from "./merged-groups.ts";
import type { PairLines } from "./pair-lines.ts";
import { stopBetweenGroups } from "./stop-between-groups.ts";

export interface HotKey {
  readonly key: string;
  readonly records: number;
}

export interface WindowOptions extends Omit<SegmentOptions, "groupBy"> {
  /** Asked before each group. Once it says yes, the stream ends. */
  readonly shouldStop?: () => boolean;
}

const HOT_KEYS = 5;

/** One window of a partition as a stream: of groups, with `next`, for a job that has `reduce`; else of pairs, with `nextPair`. */
export class ReduceInput {
  key: unknown = undefined;
  values: Iterable<unknown> = [];
  value: unknown = undefined;
  /** The encoded key of the group before which it has stopped. */
  rest: Buffer | undefined = undefined;
  /** For a caller that decodes the records itself. It steps with `nextGroup` or `nextRecord`. */
  groups = new Groups([]);

  private shouldStop: WindowOptions["shouldStop"] = undefined;
  private readonly shuffle: Shuffle;
  private readonly aggregator: AnyAggregator | undefined;
  private merged: MergedGroups | undefined = undefined;
  private inGroup = false;
  private readonly hottest: HotKey[] = [];
  /** A group is hot if it has more records than this. */
  private hotAbove = 0;

  constructor(shuffle: Shuffle) {
    this.shuffle = shuffle;
    this.aggregator = aggregatorOf(shuffle.job);
  }

  /** Call it for each window. */
  async fetch(store: Store, segments: readonly SegmentRange[], options: WindowOptions = {}): Promise<void> {
    this.close();
    this.shouldStop = options.shouldStop;
    const { shuffle } = this;
    const { job } = shuffle;
    // A combiner works on whole keys, whatever the groups are.
    const groupBy = job.reduce || !job.combine ? job.groupBy : undefined;
    this.merged = await mergeSegments(shuffle, store, segments, { ...options, groupBy });
    this.groups = this.merged.groups;
  }

  next(): boolean {
    if (!this.nextGroup()) return false;
    this.key = this.groups.key();
    this.values = this.aggregator ? [this.fold()] : this.groups.values();
    return true;
  }

  nextPair(): boolean {
    const { groups } = this;
    if (this.aggregator || this.shuffle.job.combine) {
      if (!this.nextGroup()) return false;
      this.key = groups.key();
      this.value = this.fold();
      return true;
    }
    if (!this.nextRecord()) return false;
    this.decode();
    return true;
  }

  /** Moves `groups` to the next record, whatever its group. */
  nextRecord(): boolean {
    while (!this.groups.nextRecord()) if (!this.nextGroup()) return false;
    return true;
  }

  /** In place of stepping: the window's records as they are. The caller counts them. */
  *blocks(): Iterable<Buffer> {
    this.rest = yield* stopBetweenGroups(this.groups.blocks, this.shouldStop);
  }

  /** Whether `copyLines` can stand in for `nextPair`. */
  get copiesLines(): boolean {
    const { job, settings } = this.shuffle;
    return this.aggregator ? settings.combine && addsOf(this.aggregator) !== undefined : !job.combine;
  }

  /** Adds pairs to `lines` until it is full, or one has to be decoded instead. */
  copyLines(lines: PairLines): "full" | "decoded" | "ended" {
    const { groups } = this;
    while (!lines.full) {
      if (groups.nextRecord()) {
        if (lines.add(groups.cursor)) continue;
        this.decode();
        return "decoded";
      }
      if (!this.nextGroup()) return "ended";
      if (!this.shuffle.job.groupBy) this.copySmallGroups(lines);
      if (!this.aggregator) continue;
      this.key = groups.key();
      this.value = this.fold();
      return "decoded";
    }
    return "full";
  }

  /** A group that may be hot is left, so that it is noted. */
  private copySmallGroups(lines: PairLines): void {
    const { groups, shuffle } = this;
    const taken = lines.addSmallGroups(groups.cursor, this.hotAbove, this.aggregator !== undefined);
    if (!taken) return;
    shuffle.counters.reduceInputGroups += taken.groups;
    shuffle.counters.reduceInputRecords += taken.pairs;
    groups.begin();
  }

  private decode(): void {
    this.key = this.groups.recordKey();
    this.value = this.groups.value();
  }

  /** The groups with the most records so far, the largest first. */
  hotKeys(): HotKey[] {
    return [...this.hottest];
  }

  close(): void {
    this.merged?.close();
  }

  nextGroup(): boolean {
    const { groups } = this;
    if (this.inGroup) {
      const { counters } = this.shuffle;
      groups.skipRest();
      counters.reduceInputGroups++;
      counters.reduceInputRecords += groups.records;
      if (groups.records > this.hotAbove) this.noteHotKey();
    }
    this.inGroup = this.rest === undefined && groups.next();
    if (this.inGroup && this.shouldStop?.()) {
      this.rest = groups.leave();
      this.inGroup = false;
    }
    return this.inGroup;
  }

  private noteHotKey(): void {
    const { groups, hottest } = this;
    hottest.push({ key: describeKey(groups.freshKey()), records: groups.records });
    hottest.sort((a, b) => b.records - a.records).splice(HOT_KEYS);
    this.hotAbove = hottest[HOT_KEYS - 1]?.records ?? 0;
  }

  /** The current group as one value: the aggregator's result, or else the combiner's. */
  private fold(): unknown {
    const { aggregator, groups } = this;
    const { job, settings } = this.shuffle;
    try {
      if (aggregator === undefined) return job.combine!(groups.key(), groups.values());
      return aggregator.result(settings.combine ? mergeStates(aggregator, groups) : addValues(aggregator, groups));
    } catch (error) {
      throw groups.blame(error, aggregator ? "aggregate" : "combine");
    }
  }
}
