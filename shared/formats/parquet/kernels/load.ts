import { MB } from "../../../base/units.ts";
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
  /**
   * The room has a table of leaves, and then so many bytes of rows. This takes whole rows until they make `enough` bytes,
   * and returns their size. The leaves get as much room again behind them, and some slack for each.
   */
  dealRows(leaves: number, size: number, enough: number): number;
  dealtRows(): number;
  /** The address of the least of so many bytes of values in the room. A NaN is both the least and the greatest. */
  findLeast(size: number, width: number, order: number): number;
  foundGreatest(): number;
}

export interface Loaded {
  readonly kernels: Kernels;
  readonly bytes: Buffer;
  readonly state: Uint32Array;
  /** The output, as either. */
  readonly integers: Int32Array;
  readonly floats: Float64Array;
}

const USUAL_ROOM_BYTES = 4 * MB;

let usual: Loaded | undefined;
let larger: WeakRef<Loaded> | undefined;

/** Kernels that need more room than usual get a memory of their own, which is kept only until the garbage is collected. */
export function loadKernels(roomBytes = 0): Loaded {
  usual ??= withRoom(USUAL_ROOM_BYTES);
  if (roomBytes <= USUAL_ROOM_BYTES) return usual;
  const kept = larger?.deref();
  if (kept && kept.bytes.length >= At.ROOM_AT + roomBytes + At.SLACK_BYTES) return kept;
  const made = withRoom(Math.ceil(1.5 * roomBytes));
  larger = new WeakRef(made);
  return made;
}

function withRoom(roomBytes: number): Loaded {
  const { kernels, memory } = instantiate<Kernels>(WASM_BASE64, At.ROOM_AT + roomBytes + At.SLACK_BYTES);
  const { buffer } = memory;
  return {
    kernels,
    bytes: Buffer.from(buffer),
    state: new Uint32Array(buffer, At.STATE_AT, At.STATE_WORDS),
    integers: new Int32Array(buffer, At.OUTPUT_AT, At.MOST_VALUES),
    floats: new Float64Array(buffer, At.OUTPUT_AT, At.MOST_VALUES),
  };
}
