import { instantiate } from "../../../base/wasm.ts";
import * as At from "./memory-map.ts";
import { WASM_BASE64 } from "./wasm.generated.ts";

interface Kernels {
  /** Decodes runs from so many bytes of input, as far as they go. Returns how many integers it has made. */
  decodeRuns(size: number, width: number, count: number): number;
  /** Makes floats of integers of 32 or 64 bits. Returns 0 if one has more than 15 digits. */
  divide(count: number, isWide: boolean, divisor: number): number;
}

let loaded:
  | { kernels: Kernels; bytes: Uint8Array; state: Uint32Array; integers: Int32Array; floats: Float64Array }
  | undefined;

function load(): NonNullable<typeof loaded> {
  const { kernels, memory } = instantiate<Kernels>(WASM_BASE64, At.MEMORY_BYTES);
  const { buffer } = memory;
  return {
    kernels,
    bytes: new Uint8Array(buffer),
    state: new Uint32Array(buffer, At.STATE_AT, At.STATE_WORDS),
    integers: new Int32Array(buffer, At.OUTPUT_AT, At.MOST_VALUES),
    floats: new Float64Array(buffer, At.OUTPUT_AT, At.MOST_VALUES),
  };
}

/**
 * Decodes Parquet's hybrid of run lengths and packed bits, which holds levels and dictionary indexes. Unlike the
 * library's decoder it can stop inside a run, since a few bytes may stand for millions of values.
 */
export class RunDecoder {
  private rest: Uint8Array;
  private readonly width: number;
  private readonly state = new Uint32Array(At.STATE_WORDS);

  constructor(bytes: Uint8Array, width: number) {
    if (width > 32) throw new Error("a page is damaged");
    this.rest = bytes;
    this.width = width;
  }

  /** The greatest value so far. */
  get most(): number {
    return this.state[At.MOST]!;
  }

  fill<Output extends Uint8Array | Int32Array>(output: Output): Output {
    if (this.width === 0) return output.fill(0) as Output;
    for (let at = 0; at < output.length; ) {
      const values = this.next(Math.min(At.MOST_VALUES, output.length - at));
      output.set(values, at);
      at += values.length;
    }
    return output;
  }

  /** Whether it begins with a run of at least so many of one value. It is spent afterwards. */
  repeats(value: number, count: number): boolean {
    return count > 0 && this.next(1)[0] === value && !this.state[At.IS_PACKED] && this.state[At.LEFT]! >= count - 1;
  }

  /** Gives at most `count`, which last until any decoder's next call. */
  private next(count: number): Int32Array {
    loaded ??= load();
    const { kernels, bytes, state, integers } = loaded;
    // That is enough unless the runs are very short, and then it takes another call.
    const input = this.rest.subarray(0, 64 + ((count * (this.width + 1)) >> 3));
    bytes.set(input, At.INPUT_AT);
    state.set(this.state);
    const made = kernels.decodeRuns(input.length, this.width, count);
    const used = state[At.BIT]! >> 3;
    if (made + used === 0) throw new Error("a page ends before its values do");
    this.state.set(state);
    this.state[At.BIT]! &= 7;
    this.rest = this.rest.subarray(used);
    return integers.subarray(0, made);
  }
}

/** Fills `output` with the quotients of some integers. Returns false unless all have at most 15 digits. */
export function divideAll(stored: Int32Array | BigInt64Array, divisor: number, output: Float64Array): boolean {
  loaded ??= load();
  const { kernels, bytes, floats } = loaded;
  const size = stored.BYTES_PER_ELEMENT;
  for (let at = 0; at < stored.length; at += At.MOST_VALUES) {
    const count = Math.min(At.MOST_VALUES, stored.length - at);
    bytes.set(new Uint8Array(stored.buffer, stored.byteOffset + size * at, size * count), At.INPUT_AT);
    if (!kernels.divide(count, size === 8, divisor)) return false;
    output.set(floats.subarray(0, count), at);
  }
  return true;
}
