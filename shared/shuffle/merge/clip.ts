import { Span } from "../codec/bytes.ts";
import type { Blocks } from "../codec/records.ts";
import { keyEnd, keyStart, recordEnd } from "../codec/records.ts";
import type { KeyRange } from "../codec/segment-index.ts";

/** The records of sorted blocks whose keys lie in a range. */
export function* clipped(blocks: Blocks, { from, to }: KeyRange): Blocks {
  let before = from;
  for (const block of blocks) {
    const span = new Span(block);
    const start = before ? firstAtOrAfter(span, 0, before) : 0;
    if (start === block.length) continue;
    before = undefined;
    const end = to && !endsBefore(span, start, to) ? firstAtOrAfter(span, start, to) : block.length;
    if (end > start) yield block.subarray(start, end);
    if (end < block.length) return;
  }
}

function isBefore(block: Span, record: number, key: Buffer): boolean {
  return key.compare(block.bytes, keyStart(block, record), keyEnd(block, record)) > 0;
}

function firstAtOrAfter(block: Span, start: number, key: Buffer): number {
  let record = start;
  while (record < block.bytes.length && isBefore(block, record, key)) record = recordEnd(block, record);
  return record;
}

/** Most blocks lie wholly inside the range, and stepping to the last record costs far less than comparing each. */
function endsBefore(block: Span, start: number, key: Buffer): boolean {
  let last = start;
  for (let next = start; next < block.bytes.length; next = recordEnd(block, next)) last = next;
  return isBefore(block, last, key);
}
