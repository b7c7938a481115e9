import type { SplitPosition } from "../../ledger/commit.ts";
import type { Deadline } from "../deadline.ts";
import type { PairSink, RecordSink } from "../sinks/sink.ts";
import type { PartitionSource, RecordSource } from "../sources/source.ts";

/** The user's code in a map task. */
export interface MapOperator {
  /** If the deadline comes first, it tells which record it stopped before. */
  run(source: RecordSource, sink: PairSink, deadline?: Deadline): Promise<SplitPosition | undefined>;
}

/** The user's code in a reduce task. Its source is a partition's merged segments, one range of keys after another. */
export interface ReduceOperator {
  run(source: PartitionSource, sink: RecordSink): Promise<void>;
}
