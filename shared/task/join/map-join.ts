import type { Key } from "../../api/key.ts";
import { messageOf, RunError } from "../../base/errors.ts";
import type { RecordBatch } from "../../formats/reader.ts";
import type { Oddities } from "../../ledger/counters.ts";
import { matchesNothing } from "../../planner/join-keys.ts";
import type { Span } from "../../shuffle/codec/bytes.ts";
import { readValue } from "../../shuffle/codec/value-reader.ts";
import { snapshot } from "../operators/snapshot.ts";
import type { Batch } from "../sources/source.ts";
import type { JoinTable } from "./join-table.ts";
import type { Sides } from "./sides.ts";

/** Joins a batch of the large side to the table of the small one. A joined record has its large record's place. */
export class TableJoin implements RecordBatch {
  record: unknown;
  /** The current record is not the first of its large record's, so no task can take over here. */
  continues = false;
  private readonly batch: Batch;
  private readonly table: JoinTable;
  private readonly sides: Sides;
  private readonly tally: Pick<Oddities, "joinMatches" | "joinMisses">;
  private readonly matches: Span;
  private matchesEnd = 0;
  private large: unknown;
  private key: unknown;

  constructor(batch: Batch, table: JoinTable, sides: Sides, tally: TableJoin["tally"]) {
    this.batch = batch;
    this.table = table;
    this.sides = sides;
    this.tally = tally;
    this.matches = table.newReader();
  }

  get problem(): string | undefined {
    return this.batch.records.problem;
  }

  get offset(): number {
    return this.batch.records.offset;
  }

  get size(): number {
    return this.batch.records.size;
  }

  next(): boolean {
    const { matches, sides, tally } = this;
    const { records } = this.batch;
    this.continues = matches.at < this.matchesEnd;
    if (this.continues) return this.takeMatch();
    while (records.next()) {
      this.record = this.large = records.record;
      if (records.problem !== undefined) return true;
      this.matchesEnd = this.seek(this.large);
      if (this.matchesEnd > 0) {
        tally.joinMatches++;
        return this.takeMatch();
      }
      tally.joinMisses++;
      if (!sides.keepsLarge) continue;
      this.record = sides.pair(null, this.large, this.key);
      return true;
    }
    return false;
  }

  private takeMatch(): true {
    const small = readValue(this.matches);
    // Job code may change what it is given, and the next match needs the record as it was.
    this.record = this.sides.pair(
      small,
      this.matches.at < this.matchesEnd ? snapshot(this.large) : this.large,
      this.key,
    );
    return true;
  }

  private seek(record: unknown): number {
    try {
      const key = this.sides.keyOfLarge(record);
      this.key = key;
      return matchesNothing(key) ? 0 : this.table.seek(key as Key, this.matches);
    } catch (error) {
      const { file, unit } = this.batch;
      throw new RunError(`${file}, ${unit} ${this.offset}: ${messageOf(error)}`, { file, offset: this.offset }, error);
    }
  }
}
