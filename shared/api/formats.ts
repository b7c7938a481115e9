/**
 * Formats are plain data: a job's bundle holds its own copy of this module, and the engine supplies the behaviour.
 * `Read` is the type of the records that a format gives as an input; `Written`, of those it takes as an output.
 */
export interface Format<Read = unknown, Written = never> {
  readonly kind: "text" | "csv" | "jsonl" | "parquet";
  readonly options: ReadOptions & WriteOptions<Written>;
  /** Never set: it only carries the type. */
  readonly record?: Read;
}

export interface ReadOptions {
  /** Any label that `TextDecoder` knows, such as `gbk`, `latin1` or `utf-16le`. @default "utf-8" */
  readonly encoding?: string;
}

export interface WriteOptions<Written> {
  /** Compress each part. @default false */
  readonly gzip?: boolean;
  /** The folder below the output that a record goes to, such as `day=2026-01-31`. */
  readonly folder?: (record: Written) => string;
}

/** Reads lines. Writes a string as it is, an array joined by tabs, an object as JSON. */
export function text<Written = unknown>(options: ReadOptions & WriteOptions<Written> = {}): Format<string, Written> {
  return { kind: "text", options };
}
