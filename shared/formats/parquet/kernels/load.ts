import { instantiate } from "../../../base/wasm.ts";
import * as At from "./memory-map.ts";
import { WASM_BASE64 } from "./wasm.generated.ts";

interface Kernels {
  /** Decodes runs from so many bytes of input, as far as they go. Returns how many integers it has made. */
  decodeRuns(size: number, width: number, count: number): number;
  /** Makes floats of integers of 32 or 64 bits. Returns 0 if one has more than 15 digits. */
  divide(count: number, isWide: boolean, divisor: number): number;
  /** For a column of so many values. */
  beginDictionary(count: number): void;
  /** Gives the index of each whole value in so many bytes of input. Returns how many, or -1 if the dictionary is full. */
  indexValues(size: number, width: number, most: number): number;
  /** The size of those values. */
  indexedBytes(): number;
  entryCount(): number;
  dictionaryBytes(): number;
}

export interface Loaded {
  readonly kernels: Kernels;
  readonly bytes: Uint8Array;
  readonly state: Uint32Array;
  /** The output, as either. */
  readonly integers: Int32Array;
  readonly floats: Float64Array;
}

let loaded: Loaded | undefined;

export function loadKernels(): Loaded {
  if (loaded) return loaded;
  const { kernels, memory } = instantiate<Kernels>(WASM_BASE64, At.MEMORY_BYTES);
  const { buffer } = memory;
  loaded = {
    kernels,
    bytes: new Uint8Array(buffer),
    state: new Uint32Array(buffer, At.STATE_AT, At.STATE_WORDS),
    integers: new Int32Array(buffer, At.OUTPUT_AT, At.MOST_VALUES),
    floats: new Float64Array(buffer, At.OUTPUT_AT, At.MOST_VALUES),
  };
  return loaded;
}
