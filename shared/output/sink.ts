/** A file that a task has staged. `name` is relative to the run's output. */
export interface StagedFile {
  readonly name: string;
  readonly ticket: string;
  readonly bytes: number;
  readonly records: number;
}

/** Where a task's output records go. Writing is synchronous; the task flushes whenever the sink is full. */
export interface Sink {
  /** Throws a plain `Error` that says what to do about a record it cannot write; the caller adds the place. */
  write(record: unknown): void;
  /** Takes records that are lines already, if the sink can. Not for a format with a header. */
  writeLines?(lines: Buffer, count: number): void;
  readonly full: boolean;
  flush(): Promise<void>;
  /** Flushes the rest, and stages every file. */
  finish(): Promise<StagedFile[]>;
  /** Never throws. */
  abort(): Promise<void>;
}

/** What a writer does that the run's summary must tell of. */
export type WriteEvent = "escapedFormulas" | "multilineTexts" | "opaqueObjects";
export type OnWriteEvent = (event: WriteEvent) => void;
