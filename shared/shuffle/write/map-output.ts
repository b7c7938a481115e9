import { addsOf } from "../../api/aggregators/totals.ts";
import type { Key } from "../../api/key.ts";
import type { Blocks } from "../codec/records.ts";
import { writeSegment } from "../codec/segment.ts";
import { IndexWriter } from "../codec/segment-index.ts";
import { aggregatorOf, type Combiner, combinedBlocks, combinerOf } from "../merge/combine.ts";
import { mergedBlocks } from "../merge/merge.ts";
import { finishSteps, finishStepsInTurns, mergeDown, type SortedRun, spillInSteps } from "../merge/sorted-runs.ts";
import type { Shuffle } from "../shuffle.ts";
import type { Collector } from "./collector.ts";
import { NumberCollector } from "./number-collector.ts";
import { PairCollector } from "./pair-collector.ts";
import { SortBuffer } from "./sort-buffer.ts";
import { StateCollector } from "./state-collector.ts";
import { SumCollector } from "./sum-collector.ts";

/** Turns a map task's pairs into one sorted segment for each partition, in bounded memory. */
export class MapOutput {
  /** The buffer is full. Call `flush` now, or the next pair has to wait for the whole spill. */
  full = true;
  private readonly shuffle: Shuffle;
  private readonly combiner: Combiner | undefined;
  private collector: Collector;
  private readonly index: IndexWriter;
  private spilling: Generator<void, void> | undefined = undefined;
  private buffer: SortBuffer | undefined;
  private runs: SortedRun[] = [];
  /** Why no more pairs can be taken. It is kept because job code may catch what `emit` throws and carry on. */
  private refusal: unknown = undefined;

  constructor(shuffle: Shuffle) {
    const { job, settings } = shuffle;
    const buffer = SortBuffer.acquire(Math.ceil(settings.sortBuffer * settings.spillThreshold));
    const aggregator = settings.combine ? aggregatorOf(job) : undefined;
    // A field that has changed once is not taken for a constant, so the map loop need not be compiled again when it does.
    this.full = false;
    this.shuffle = shuffle;
    this.buffer = buffer;
    this.index = new IndexWriter(job.groupBy);
    this.combiner = settings.combine ? combinerOf(job) : undefined;
    const adds = aggregator && addsOf(aggregator);
    if (adds) this.collector = new SumCollector(shuffle, buffer, adds);
    else if (aggregator)
      this.collector =
        NumberCollector.of(shuffle, buffer, aggregator) ?? new StateCollector(shuffle, buffer, aggregator);
    else this.collector = new PairCollector(shuffle, buffer, this.combiner);
  }

  readonly emit = (key: unknown, value: unknown): void => {
    if (this.full) this.finishSpill();
    if (this.collector.add(key as Key, value)) this.beginSpill();
  };

  /**
   * For a caller that gives its pairs to a collector itself, in place of `emit`. Before each it calls `finishSpill` if
   * the buffer is full, and after each `beginSpill` if the collector says so.
   */
  collectWith<Own extends Collector>(make: (shuffle: Shuffle, buffer: SortBuffer) => Own): Own {
    const collector = make(this.shuffle, this.buffer!);
    this.collector = collector;
    return collector;
  }

  /** For pairs that are records already: `load` puts them in the buffer, until it is full. */
  fill<Result>(load: (buffer: SortBuffer) => Result): Result {
    if (this.full) this.finishSpill();
    const buffer = this.buffer!;
    const result = load(buffer);
    if (buffer.bytes >= buffer.capacity) this.beginSpill();
    return result;
  }

  /** Spills while downloads go on. */
  async flush(): Promise<void> {
    if (this.spilling) await finishStepsInTurns(this.spilling);
    if (this.refusal !== undefined) throw this.refusal;
  }

  /** Call after the last pair. Returns about how many bytes the segments will take. */
  finish(): number {
    this.finishSpill();
    this.refuse(tooLate());
    const { collector, shuffle } = this;
    // What is still in the buffer is merged from there.
    const bytes = this.seal();
    if (bytes > 0) this.runs.push({ bytes, blocks: (partition) => collector.blocks(partition), discard() {} });
    this.runs = mergeDown(shuffle, this.runs, shuffle.reducers, (sources) => this.merge(sources));
    return this.runs.reduce((total, run) => total + run.bytes, 0);
  }

  /** Ask once for each partition. A chunk is valid until the next, and an empty partition has none. */
  *segment(partition: number): Iterable<Buffer> {
    const { settings, counters } = this.shuffle;
    const blocks = this.merge(this.runs.map((run) => run.blocks(partition)));
    for (const chunk of writeSegment(blocks, settings.compressShuffle, this.index.add)) {
      counters.shuffleBytes += chunk.length;
      yield chunk;
    }
  }

  /** The index of the segment that was asked for last. */
  takeIndex(): Buffer {
    return this.index.take();
  }

  close(): void {
    this.refuse(tooLate());
    this.spilling?.return();
    this.buffer?.release();
    this.buffer = undefined;
    for (const run of this.runs.splice(0)) run.discard();
  }

  /** Returns about how many bytes the buffer's blocks will take. */
  private seal(): number {
    const { counters, reducers } = this.shuffle;
    const { pairs, pairBytes, bytes } = this.collector.finish();
    counters.mapOutputRecords += pairs;
    counters.mapOutputBytes += pairBytes;
    if (this.collector.combines) {
      counters.combineInputRecords += pairs;
      counters.combineOutputRecords += this.buffer!.count;
    }
    this.buffer!.partition(reducers);
    return bytes;
  }

  private refuse(reason: unknown): void {
    this.refusal ??= reason;
    this.full = true;
  }

  beginSpill(): void {
    this.spilling = this.spill();
    this.full = true;
  }

  finishSpill(): void {
    if (this.spilling) finishSteps(this.spilling);
    if (this.refusal !== undefined) throw this.refusal;
  }

  private *spill(): Generator<void, void> {
    const { collector, shuffle } = this;
    try {
      this.seal();
      this.runs.push(yield* spillInSteps(shuffle, shuffle.reducers, (partition) => collector.blocks(partition)));
    } catch (error) {
      this.refuse(error);
      return;
    }
    shuffle.counters.spills++;
    collector.clear();
    this.spilling = undefined;
    this.full = false;
  }

  private merge(sources: Blocks[]): Blocks {
    const { job, counters } = this.shuffle;
    if (this.combiner === undefined || sources.length === 1) return mergedBlocks(sources);
    return combinedBlocks(sources, this.combiner, counters, job.aggregate ? "aggregate" : "combine");
  }
}

function tooLate(): Error {
  return new Error("emit was called after the map task had ended. Await whatever emits, in map or in cleanup.");
}
