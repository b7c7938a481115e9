import type { Statistics } from "hyparquet/src/types.js";
import { unconvertMinMax } from "hyparquet-writer/src/unconvert.js";
import { loadKernels } from "../kernels/load.ts";
import { FLOATING, ROOM_AT } from "../kernels/memory-map.ts";
import type { Leaf } from "./shredder.ts";
import type { Storage, StoredValue } from "./storage.ts";

/** A longer string is cut to a bound that still holds. */
export const BOUND_BYTES = 64;

/** What lets a reader skip a row group. The pages, in the plain encoding, need only hold each of the chunk's values once. */
export function statisticsOf({ scalar, element }: Leaf, pages: readonly Buffer[], nulls: number): Statistics {
  const isFloat = scalar.order === FLOATING;
  const counts = { null_count: BigInt(nulls) };
  const filled = pages.filter(({ length }) => length > 0);
  if (filled.length === 0 || !scalar.order) return counts;
  const candidates = filled.flatMap((page) => extremesOf(page, scalar));
  // Values that begin with their length may be too large to copy.
  const sorted = scalar.width
    ? extremesOf(Buffer.concat(candidates), scalar)
    : candidates.sort((a, b) => Buffer.compare(a.subarray(4), b.subarray(4)));
  const [least, greatest] = [scalar.read(sorted[0]!), scalar.read(sorted.at(-1)!)];
  // Engines disagree on where NaN sorts, so any bounds would make one of them skip rows that match.
  if (Number.isNaN(least)) return counts;
  const bound = (value: StoredValue, isMax: boolean): [StoredValue, isExact: boolean] => {
    // The format asks for the zero that makes the wider range.
    if (typeof value !== "object") return [isFloat && value === 0 ? (isMax ? 0 : -0) : value, true];
    const cut = unconvertMinMax(value, element, isMax, BOUND_BYTES)!;
    return [new Uint8Array(cut), cut === value];
  };
  const [min_value, is_min_value_exact] = bound(least, false);
  const [max_value, is_max_value_exact] = bound(greatest, true);
  return { ...counts, min_value, max_value, is_min_value_exact, is_max_value_exact };
}

/** The least and the greatest value, as parts of the page. */
function extremesOf(page: Buffer, { width, order }: Storage): Buffer[] {
  const { kernels, bytes } = loadKernels(page.length);
  bytes.set(page, ROOM_AT);
  return [kernels.findLeast(page.length, width, order!) - ROOM_AT, kernels.foundGreatest() - ROOM_AT].map((at) =>
    page.subarray(at, at + (width || 4 + page.readInt32LE(at))),
  );
}
