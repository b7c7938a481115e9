import type { Span } from "../../../shuffle/codec/bytes.ts";
import { loadKernels } from "../kernels/load.ts";
import * as At from "../kernels/memory-map.ts";

/** If nine in ten of the first values differ, the rest would most likely overflow the dictionary. */
const TRIAL_VALUES = 1 << 15;

export interface Dictionary {
  /** The distinct values in the plain encoding, in the order of their first use. */
  readonly values: Buffer;
  readonly size: number;
  /** The position in it of each of the column's values. */
  readonly indices: Int32Array;
  readonly bitWidth: number;
}

/** Undefined if the values take less room without one. `width` is 0 for values that begin with their length. */
export function dictionaryOf(plain: Span, count: number, width: number): Dictionary | undefined {
  const { kernels, bytes, integers } = loadKernels();
  const indices = new Int32Array(count);
  kernels.beginDictionary(count);
  for (let done = 0, at = 0; done < count; at += kernels.indexedBytes()) {
    if (done === TRIAL_VALUES && kernels.entryCount() > 0.9 * TRIAL_VALUES) return undefined;
    const input = plain.bytes.subarray(at, Math.min(plain.at, at + At.INPUT_BYTES));
    bytes.set(input, At.INPUT_AT);
    const made = kernels.indexValues(input.length, width, At.MOST_VALUES - (done % At.MOST_VALUES));
    // None is made of a value that is larger than the input.
    if (made <= 0) return undefined;
    indices.set(integers.subarray(0, made), done);
    done += made;
  }
  const size = kernels.entryCount();
  const values = Buffer.from(bytes.subarray(At.DICTIONARY_AT, At.DICTIONARY_AT + kernels.dictionaryBytes()));
  const bitWidth = Math.max(1, 32 - Math.clz32(size - 1));
  return values.length + (count * bitWidth) / 8 < plain.at ? { values, size, indices, bitWidth } : undefined;
}
