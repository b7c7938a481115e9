import { loadKernels } from "../kernels/load.ts";
import * as At from "../kernels/memory-map.ts";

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
    const { kernels, bytes, state, integers } = loadKernels();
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
