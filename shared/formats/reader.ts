import type { Entry, Store } from "../store/store.ts";

/** The part of one file that belongs to a split: the records that begin in `[start, end)`. */
export interface Piece extends Logged {
  readonly path: string;
  readonly size: number;
  /** The version of a user's file that the run is pinned to. */
  readonly version?: string;
  /** Only a file that an earlier stage wrote has this: its size in the store, while `size` is that of its records. */
  readonly storedBytes?: number;
  readonly start: number;
  readonly end: number;
  /** What scanning the earlier pieces found to hold where this one starts. Absent means 0. */
  readonly state?: number;
  /**
   * The offset of the first record that is wanted, if an earlier task has mapped those before it. A reader gets
   * there without parsing them, and `state` no longer counts. The caller passes over any that it gives all the same.
   */
  readonly from?: number;
  /** What `Reader.hints` left for this piece. It saves work, and changes no record. */
  readonly hint?: unknown;
}

/** What a Delta table's log says of one of its files. */
export interface Logged {
  /** All of it decides the file's records. */
  readonly table?: {
    /** A digest that stands for the table's columns, which are too many to repeat with each file. */
    readonly schemaId: string;
    /** By the names of the partition columns, as the log spells them. */
    readonly partitionValues: Readonly<Record<string, string | null>>;
    /** The rows of the file that no longer count. */
    readonly deletions?: Deletions;
  };
  /** The record of the log that holds those columns. A checkpoint moves it, and changes no record. */
  readonly schemaAt?: Entry & { readonly offset: number };
}

/** Where a deletion vector is: in a file, or in the log itself, from which it comes here as base64. */
export type Deletions =
  { readonly path: string; readonly offset: number; readonly size: number } | { readonly bytes: string };

export type ByteSource = Pick<Store, "read">;

/** Steps through a batch of records without allocating a wrapper for each. */
export interface RecordBatch {
  next(): boolean;
  /** The current record, or its raw text if it has a `problem`. */
  readonly record: unknown;
  /** Why the current record cannot be read, and what to do about it. The caller adds the file and offset. */
  readonly problem: string | undefined;
  /** Where the current record begins: a byte of the uncompressed file, or a row number. Asked for rarely. */
  readonly offset: number;
  /** About how many bytes of the file it takes. Like `offset`, the same however the file is split. */
  readonly size: number;
  /** In place of stepping. Undefined if a record has a problem, or if stepping is as fast. */
  columns?(): ColumnBatch | undefined;
}

/** A batch's records by field, so that a caller can make only the values and the records that it needs. */
export interface ColumnBatch {
  readonly count: number;
  /** The current record's place, which the caller sets so that the batch's `offset` is right. It begins at -1. */
  readonly cursor: { row: number };
  /** In the records' order. The values of a `day` are numbers of days since 1970, or null. */
  readonly fields: readonly { readonly name: string; readonly isDay: boolean }[];
  readonly columns: readonly IndexedValues[];
}

/** The value of a record is `values[indexes[record]]`. Two batches have the same `values` only if they are unchanged. */
export interface IndexedValues {
  readonly values: ArrayLike<unknown>;
  readonly indexes: Int32Array;
}

/** What a reader has found in a piece, beside its records. */
export interface Tally {
  /** Rows of empty cells. Blank lines do not count. */
  emptyRows: number;
  /** What `scan` would give for the piece, from the state that it was read in. Unset where the file ends. */
  endState?: number;
}

/** One input format. Whatever the cuts, the pieces of a file together give each record once, in order. */
export interface Reader {
  /** What `RecordBatch.offset` counts. */
  readonly unit: "byte" | "row";
  /** Whether a file of no bytes gives a record. */
  readonly readsEmptyFiles?: boolean;
  splittable(path: string): boolean;
  /**
   * Throws `RunError` for a fault of the whole file, such as a missing column. Once the piece has been read to its end,
   * `tally` has grown by what was dropped from it.
   */
  read(source: ByteSource, piece: Piece, tally?: Tally): AsyncIterable<RecordBatch>;
  /**
   * For formats where a piece cannot tell alone where its first record begins: for each `state` that may hold at the
   * piece's start, the one that then holds at its end. A map scans the bytes before its piece for a guess,
   * and whole pieces are scanned only where guesses will not do.
   */
  scan?(source: ByteSource, piece: Piece): Promise<number[]>;
  /**
   * Looks once at a file that is cut into many pieces, given in order, for what each task would otherwise work out alone.
   * Gives a small JSON value for each piece, or undefined if there is nothing to save.
   */
  hints?(source: ByteSource, pieces: readonly Piece[]): Promise<unknown[] | undefined>;
}
