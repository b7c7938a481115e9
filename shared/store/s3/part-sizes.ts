import { MB } from "../../base/units.ts";

/** Above the 5 MB that S3 asks of every part but the last. */
const MIN_PART_BYTES = 8 * MB;

export const DEFAULT_UPLOAD_MEMORY = 512 * MB;

export interface UploadSize {
  readonly expectedBytes: number | undefined;
  /** What the parts of one upload may hold together. */
  readonly memoryBytes: number;
}

/**
 * The size of the part that follows `sent` others. Each part is a billed request, so a file of known size goes in
 * three if memory allows. One of unknown size starts small, since many may be open at once, and grows to 32 MB.
 */
export function partBytes({ expectedBytes = 0, memoryBytes }: UploadSize, sent: number): number {
  const growing = MIN_PART_BYTES * Math.min(4, 1 + Math.floor(sent / 4));
  // The spare megabyte keeps a slightly low guess from costing a part.
  const third = Math.ceil(expectedBytes / 3 / MB + 1) * MB;
  return Math.max(MIN_PART_BYTES, Math.min(Math.max(growing, third), Math.floor(memoryBytes / 2)));
}

/** How many parts may be on their way while the next is filled. */
export function partsInFlight(size: UploadSize): number {
  return 3 * partBytes(size, Number.POSITIVE_INFINITY) <= size.memoryBytes ? 2 : 1;
}

/** The billed requests of an upload: one PUT if it fits in a part, else its parts and a call at either end. */
export function uploadRequests(bytes: number, size: UploadSize, staged: boolean): number {
  let parts = 0;
  for (let left = bytes; left > 0 || parts === 0; parts++) left -= partBytes(size, parts);
  return parts === 1 && !staged ? 1 : parts + 2;
}
