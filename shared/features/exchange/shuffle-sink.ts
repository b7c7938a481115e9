import { setImmediate as nextTurn } from "node:timers/promises";
import pMap from "p-map";
import type { Emit } from "../../api/job.ts";
import type { Key } from "../../api/key.ts";
import type { Segments } from "../../ledger/commit.ts";
import { partitionFolder } from "../../ledger/names.ts";
import { shuffleGroupSize } from "../../plan/sizing.ts";
import { shuffleOf } from "../../seams/attempt.ts";
import type { PairSink } from "../../seams/outlet.ts";
import type { Sink } from "../../seams/sink.ts";
import type { Shuffle } from "../../shuffle/shuffle.ts";
import { MapOutput } from "../../shuffle/write/map-output.ts";
import type { Writer } from "../../store/store.ts";
import { boundariesRecord } from "../total-order/range-boundaries.ts";
import { MapOutputs, shuffleFolder } from "./map-outputs.ts";

/** Shuffle objects that may be on their way to the store at once. */
const UPLOADS = 8;

/** What a shuffle that has a name takes from the compiler, and not from its node. */
export interface PlannedShuffle {
  readonly reducers: number;
  /** Set if one reader may want all of a task's partitions, which then lie in one object. */
  readonly isReadWhole?: boolean;
}

/** Sorts a node's pairs by partition and key. */
export const shuffleSink: Sink<PlannedShuffle> = {
  async open(attempt, { name, planned }) {
    const { ledger, id, dataName, nodePlan } = attempt;
    const { reducers, ranged, splitCount, isReused, isReadWhole } = { ...nodePlan, ...planned };
    const keys = ranged ? (await boundariesRecord(ledger, id.stage, reducers).need()).keys : [];
    // The usual grouping follows the number of tasks, which a later run need not share.
    const groupSize = isReused || isReadWhole ? reducers : shuffleGroupSize(splitCount, reducers);
    const folder = shuffleFolder(ledger, id.stage, name);
    const create = (first: number, expectedBytes: number): Writer<void> =>
      attempt.create(`${folder}/${partitionFolder(first, groupSize, reducers)}/${dataName}`, expectedBytes);
    const boundaries = keys.map((key) => Buffer.from(key, "base64"));
    return new ShuffleSink({ ...shuffleOf(attempt), reducers, boundaries }, { groupSize, create });
  },

  objects: (writer, { node, name }) => new MapOutputs(writer, { node, sink: name }).objects(),
};

export interface ShuffleObjects {
  /** How many neighbouring partitions share one object. */
  readonly groupSize: number;
  /** Opens the object that begins with a partition. */
  create(firstPartition: number, expectedBytes: number): Writer<void>;
}

/** Sorts a map's pairs, and writes an object for each group of partitions that has any. */
export class ShuffleSink implements PairSink<{ segments: Segments }> {
  readonly emit: Emit<Key, unknown>;
  readonly output: MapOutput;
  readonly fill: MapOutput["fill"];
  blame = (error: unknown): unknown => error;
  private readonly objects: ShuffleObjects;
  private readonly sizes: number[];
  private readonly indexSizes: number[];
  private readonly unfinished = new Set<Writer<void>>();

  constructor(shuffle: Shuffle, objects: ShuffleObjects) {
    this.output = new MapOutput(shuffle);
    this.emit = this.output.emit;
    this.fill = this.output.fill.bind(this.output);
    this.objects = objects;
    this.sizes = Array(shuffle.reducers).fill(0);
    this.indexSizes = [...this.sizes];
  }

  get full(): boolean {
    return this.output.full;
  }

  flush(): Promise<void> {
    return this.output.flush().catch((error: unknown) => Promise.reject(this.blame(error)));
  }

  async finish(): Promise<{ segments: Segments }> {
    const finishObject = (writer: Writer<void>): Promise<unknown> =>
      writer.finish().then(() => this.unfinished.delete(writer));
    await pMap(this.writtenObjects(), finishObject, { concurrency: UPLOADS });
    this.output.close();
    return { segments: { sizes: this.sizes, indexSizes: this.indexSizes, groupSize: this.objects.groupSize } };
  }

  async abort(): Promise<void> {
    this.output.close();
    await Promise.all([...this.unfinished].map((writer) => writer.abort()));
  }

  /** Segments come out of the merge one after another; only the wait for the store's answer can overlap. */
  private async *writtenObjects(): AsyncGenerator<Writer<void>> {
    const { groupSize } = this.objects;
    const reducers = this.sizes.length;
    const expectedBytes = (this.finishOutput() * groupSize) / reducers;
    for (let first = 0; first < reducers; first += groupSize) {
      let writer: Writer<void> | undefined;
      for (const chunk of this.chunks(first, Math.min(first + groupSize, reducers))) {
        writer ??= this.objects.create(first, expectedBytes);
        this.unfinished.add(writer);
        await writer.write(chunk);
        // Lets the uploads of earlier objects move on while the CPU is busy here.
        await nextTurn();
      }
      if (writer) yield writer;
    }
  }

  private finishOutput(): number {
    try {
      return this.output.finish();
    } catch (error) {
      throw this.blame(error);
    }
  }

  private *chunks(first: number, end: number): Generator<Buffer> {
    try {
      for (let partition = first; partition < end; partition++) {
        for (const chunk of this.output.segment(partition)) {
          this.sizes[partition]! += chunk.length;
          yield chunk;
        }
        const index = this.output.takeIndex();
        this.indexSizes[partition] = index.length;
        if (index.length > 0) yield index;
      }
    } catch (error) {
      throw this.blame(error);
    }
  }
}
