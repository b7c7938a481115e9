import { MB } from "../../base/units.ts";

/** Above the 5 MB that S3 asks of every part but the last. */
const MIN_PART_BYTES = 8 * MB;
const USUAL_PART_BYTES = 32 * MB;
/** Each part is a billed request. At this size a terabyte costs $0.08 to write, which only a large object repays. */
const LARGE = { partBytes: 64 * MB, objectBytes: 512 * MB, afterParts: 12 };
/** A part is one buffer, and Node cannot take a checksum of 2 GB at once. */
const MAX_PART_BYTES = 2000 * MB;

/** S3's limit for one object. */
export const MAX_PARTS = 10_000;
export const MAX_UPLOAD_BYTES = MAX_PARTS * MAX_PART_BYTES;

/** One part that is filling, and two on their way. More would not make Lambda's link any faster. */
export const DEFAULT_UPLOAD_MEMORY = 3 * LARGE.partBytes;

/** A function's share for one upload. At the default size it has room for large parts. */
export function uploadMemoryOf(functionMb: number): number {
  return Math.floor((functionMb * MB) / 7);
}

export interface UploadSize {
  readonly expectedBytes: number | undefined;
  /** What the parts of one upload may hold together, unless the object is so large that a single part needs more. */
  readonly memoryBytes: number;
}

/**
 * The size of the part that follows `sent` others. A file of unknown size starts small, since many may be open at once.
 * Once half of S3's parts are used, they double every 500, which passes 5 TB.
 */
export function partBytes({ expectedBytes, memoryBytes }: UploadSize, sent: number): number {
  const isLarge = expectedBytes === undefined ? sent >= LARGE.afterParts : expectedBytes >= LARGE.objectBytes;
  const wanted = isLarge && memoryBytes >= DEFAULT_UPLOAD_MEMORY ? LARGE.partBytes : USUAL_PART_BYTES;
  const usual = Math.max(MIN_PART_BYTES, Math.min(wanted, Math.floor(memoryBytes / 2)));
  const early = expectedBytes === undefined ? Math.min(usual, MIN_PART_BYTES * 2 ** sent) : usual;
  // A tenth of the parts is kept in hand, in case the file is larger than expected.
  const planned = Math.ceil((expectedBytes ?? 0) / (0.9 * MAX_PARTS) / MB) * MB;
  const lateFrom = Math.max(MAX_PARTS / 2, (expectedBytes ?? 0) / Math.max(usual, planned));
  const late = sent < lateFrom ? 0 : Math.max(wanted, planned) * 2 ** (1 + Math.floor((sent - lateFrom) / 500));
  return Math.min(MAX_PART_BYTES, Math.max(early, planned, late));
}

/** The size of the buffer for that part. A small early part gets a full buffer, so that later parts can use it too. */
export function bufferBytes(size: UploadSize, sent: number): number {
  return partBytes(size, Math.max(sent, 2));
}

/** How many parts may be on their way while the one that follows `sent` others is filled. */
export function partsInFlight(size: UploadSize, sent: number): number {
  const buffers = Math.floor(Math.min(size.memoryBytes, DEFAULT_UPLOAD_MEMORY) / bufferBytes(size, sent));
  return Math.max(0, Math.min(2, buffers - 1));
}

/** The billed requests of an upload: one PUT if it fits in a part, else its parts and a call at either end. */
export function uploadRequests(bytes: number, size: UploadSize, staged: boolean): number {
  let parts = 0;
  for (let left = bytes; left > 0 || parts === 0; parts++) left -= partBytes(size, parts);
  return parts === 1 && !staged ? 1 : parts + 2;
}
