export const SHORT_LINE_BYTES = 768;

/** How one task's records become lines. */
export interface LineFormat {
  readonly extension: string;
  /** What each file begins with, line end included. It may depend on the first record. */
  header(): string;
  /** Without its line end. */
  line(record: unknown): string;
  /**
   * For a format with no header: writes what `line` gives, and a line end, where there is room for `SHORT_LINE_BYTES`.
   * Returns its end, or 0 for a record that it leaves to `line`.
   */
  writeShort?(record: unknown, bytes: Buffer, start: number): number;
}
