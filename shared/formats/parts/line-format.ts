/** How one task's records become lines. */
export interface LineFormat {
  readonly extension: string;
  /** What each file begins with, line end included. It may depend on the first record. */
  header(): string;
  /** Without its line end. */
  line(record: unknown): string;
}
