import { setImmediate } from "node:timers/promises";
import type { Emit, Key } from "../api/job.ts";
import { prefetched } from "../input/prefetch.ts";
import type { Reader, Records } from "../input/reader.ts";
import type { Split, SplitPiece } from "../input/splits.ts";
import type { Attempt } from "./attempt.ts";
import { isPromise } from "./job-calls.ts";
import { inputReaders } from "./stages.ts";
import type { TaskResult } from "./task-spec.ts";

/** Feeds the records of a split to the job's `map`. */
export class Mapper {
  private readonly attempt: Attempt;
  private readonly emit: Emit<Key, unknown>;
  /** If given, only the records that it accepts are mapped. */
  private readonly wanted: ((records: Records, piece: SplitPiece) => boolean) | undefined;
  /** Records of the current piece so far, and how many of them an earlier task has mapped. */
  private seen = 0;
  private skip = 0;
  private started = false;
  private outOfTime = false;

  constructor(attempt: Attempt, emit: Emit<Key, unknown>, wanted?: Mapper["wanted"]) {
    this.attempt = attempt;
    this.emit = attempt.calls.guarded(emit);
    this.wanted = wanted;
  }

  /** From `setup` to `cleanup`. If the deadline comes first, it tells where it stopped. */
  async run(split: Split, skip: number): Promise<TaskResult["rest"]> {
    const { attempt } = this;
    await attempt.setUp();
    this.skip = skip;
    const rest = await this.mapPieces(split);
    attempt.context.records = undefined;
    await attempt.call(() => attempt.job.cleanup?.(this.emit, attempt.context));
    await attempt.calls.pause();
    return rest;
  }

  private async mapPieces(split: Split): Promise<TaskResult["rest"]> {
    const { attempt } = this;
    const { context, counters } = attempt;
    const readers = await inputReaders(attempt.job);
    // What an earlier stage handed on has a checksum for a version, which no store knows.
    const pieces = attempt.stage === 0 ? prefetched(attempt.store, split) : split.map((piece) => [piece] as const);
    let index = 0;
    for (const [piece, source = attempt.store] of pieces) {
      const reader = readers.get(piece.input) as Reader;
      context.file = piece.path;
      context.unit = reader.unit;
      // It counts only once the piece has ended, since the next task reads a piece that is handed over from its start.
      const tally = { emptyRows: 0 };
      for await (const records of reader.read(source, piece, tally)) {
        context.records = records;
        while (await attempt.call(() => this.mapSome(records, piece))) {
          if (!attempt.full) continue;
          await attempt.pause();
          await attempt.flush();
        }
        await attempt.pause();
        if (this.outOfTime) return { piece: index, skip: this.seen };
        // Lets downloads and uploads move on while the CPU is busy here.
        await setImmediate();
      }
      counters.emptyRows += tally.emptyRows;
      counters.inputBytes += piece.end - piece.start;
      this.seen = 0;
      this.skip = 0;
      index++;
    }
    return undefined;
  }

  /** The hot loop. It goes on until the batch ends (false) or there is something to wait for (true). */
  private mapSome(records: Records, piece: SplitPiece): boolean | Promise<boolean> {
    const { attempt, emit, wanted } = this;
    const { job, context, counters, stopAt } = attempt;
    const from = piece.input;
    while (records.next()) {
      // A task takes at least one record, so that a split always comes to its end.
      if (stopAt !== undefined && this.started && Date.now() >= stopAt) {
        this.outOfTime = true;
        return false;
      }
      if (++this.seen <= this.skip || (wanted && !wanted(records, piece))) continue;
      this.started = true;
      if (records.problem === undefined) {
        counters.mapInputRecords++;
        const result = job.map(from ? { from, record: records.record } : records.record, emit, context);
        if (result !== undefined && isPromise(result)) return result.then(() => true);
      } else {
        context.reject(records.problem);
      }
      if (attempt.full) return true;
    }
    return false;
  }
}
