import { MB } from "../../../base/units.ts";
import { Span } from "../../../shuffle/codec/bytes.ts";

/** As in other writers. A reader holds a whole dictionary in memory. */
const MAX_DICTIONARY_BYTES = MB;
const MAX_ENTRIES = 1 << 17;
/** If nine in ten of the first values differ, the rest would most likely overflow the dictionary. */
const TRIAL_VALUES = 1 << 15;
/** Values that were chosen to collide cost no more than this many comparisons each. */
const PROBES_PER_VALUE = 8;

export interface Dictionary {
  /** The distinct values in the plain encoding, in the order of their first use. */
  readonly values: Span;
  readonly size: number;
  /** The position in it of each of the column's values. */
  readonly indices: Int32Array;
  readonly bitWidth: number;
}

/** Undefined if the values take less room without one. `width` is 0 for values that begin with their length. */
export function dictionaryOf(plain: Span, count: number, width: number): Dictionary | undefined {
  const { view } = plain;
  const capacity = Math.min(count, MAX_ENTRIES);
  const shift = Math.clz32(2 * capacity);
  const mask = -1 >>> shift;
  /** Each slot holds an index plus one. */
  const slots = new Int32Array(mask + 1);
  const starts = new Int32Array(capacity);
  const indices = new Int32Array(count);
  const values = Span.allocate(64);
  let size = 0;
  let probes = PROBES_PER_VALUE * count;
  for (let value = 0, at = 0; value < count; value++) {
    if (value === TRIAL_VALUES && size > 0.9 * TRIAL_VALUES) return undefined;
    const length = width || 4 + view.getInt32(at, true);
    let slot = hashOf(view, at, length) >>> shift;
    let index = slots[slot]! - 1;
    while (index >= 0 && !isSame(view, at, values.view, starts[index]!, length)) {
      if (--probes < 0) return undefined;
      slot = (slot + 1) & mask;
      index = slots[slot]! - 1;
    }
    if (index < 0) {
      if (size === capacity || values.at + length > MAX_DICTIONARY_BYTES) return undefined;
      index = size++;
      slots[slot] = size;
      starts[index] = values.at;
      values.append(plain, at, at + length);
    }
    indices[value] = index;
    at += length;
  }
  const bitWidth = Math.max(1, 32 - Math.clz32(size - 1));
  return values.at + (count * bitWidth) / 8 < plain.at ? { values, size, indices, bitWidth } : undefined;
}

// Every value has at least four bytes, so its last word may overlap the one before.

function hashOf(view: DataView, start: number, length: number): number {
  const last = start + length - 4;
  let hash = 0;
  for (let at = start; at < last; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(at, true), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  hash = Math.imul(hash ^ view.getInt32(last, true), 0x9e3779b1);
  return Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
}

/** Values of different lengths differ in their first word, so nothing is read past the end of either. */
function isSame(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  const last = length - 4;
  for (let at = 0; at < last; at += 4)
    if (a.getInt32(aStart + at, true) !== b.getInt32(bStart + at, true)) return false;
  return a.getInt32(aStart + last, true) === b.getInt32(bStart + last, true);
}
