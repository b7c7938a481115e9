import type { RecordBatch } from "../../formats/reader.ts";

/** A view of a batch that moves from record to record by `next`, which may pass over some. */
export function steppedBy(batch: RecordBatch, next: () => boolean): RecordBatch {
  return {
    next,
    get record(): unknown {
      return batch.record;
    },
    get problem(): string | undefined {
      return batch.problem;
    },
    get offset(): number {
      return batch.offset;
    },
    get size(): number {
      return batch.size;
    },
  };
}
