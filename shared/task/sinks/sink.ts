import type { Emit } from "../../api/job.ts";
import type { Key } from "../../api/key.ts";
import type { RecordWriter } from "../../formats/writer.ts";

/** Where a map's pairs go. Emitting is synchronous; the operator flushes whenever the sink is full. */
export interface PairSink<Result = unknown> {
  readonly emit: Emit<Key, unknown>;
  readonly full: boolean;
  flush(): Promise<void>;
  finish(): Promise<Result>;
  /** Takes back what it has written, at any point. Never throws. */
  abort(): Promise<void>;
}

/** Where output records go: to a format's writer, to a later stage or to memory. */
export type RecordSink = RecordWriter;
