import type { RecordBatch } from "./reader.ts";

export type ListedRecord = Omit<RecordBatch, "next">;

/** A batch of records that are made already. */
export class ListedRecords implements RecordBatch {
  record: unknown;
  problem: string | undefined;
  offset = 0;
  size = 0;
  private readonly records: readonly ListedRecord[];
  private at = 0;

  constructor(records: readonly ListedRecord[]) {
    this.records = records;
  }

  next(): boolean {
    const current = this.records[this.at++];
    if (!current) return false;
    this.record = current.record;
    this.problem = current.problem;
    this.offset = current.offset;
    this.size = current.size;
    return true;
  }
}
