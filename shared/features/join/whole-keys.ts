import { safeNumberOf } from "../../base/int64.ts";

/** Past these, a bit for each number in the range would take more memory than the table that it serves. */
const RANGE = { always: 2 ** 23, perKey: 256, most: 2 ** 27 };

/** NaN unless it is a number or a bigint that a number holds. */
export function numberOfKey(value: unknown): number {
  return typeof value === "number" ? value : typeof value === "bigint" ? safeNumberOf(value) : Number.NaN;
}

/** A set of whole numbers that lie close together, as ids do. It is a bit for each, and so mostly stays in the cache. */
export class WholeKeys {
  private readonly least: number;
  private readonly range: number;
  /** For each 32 numbers: their bits, and how many keys come before them. */
  private readonly words: Int32Array;

  private constructor(keys: readonly number[], range: number) {
    this.least = keys[0]!;
    this.range = range;
    this.words = new Int32Array(2 * Math.ceil(range / 32));
    for (let at = keys.length - 1; at >= 0; at--) {
      const offset = keys[at]! - this.least;
      this.words[2 * (offset >>> 5)]! |= 1 << offset;
      this.words[2 * (offset >>> 5) + 1] = at;
    }
  }

  /** `keys` are in ascending order. Undefined unless they are such numbers. */
  static of(keys: readonly number[]): WholeKeys | undefined {
    const range = keys.at(-1)! - keys[0]! + 1;
    const isDense = range <= Math.min(RANGE.most, Math.max(RANGE.always, RANGE.perKey * keys.length));
    return isDense && keys.every(Number.isSafeInteger) ? new WholeKeys(keys, range) : undefined;
  }

  has(key: number): boolean {
    const offset = key - this.least;
    return (
      offset >>> 0 === offset &&
      offset < this.range &&
      offset + this.least === key &&
      (this.words[2 * (offset >>> 5)]! & (1 << offset)) !== 0
    );
  }

  /** False for NaN, which stands for a key of another kind. */
  lacks(key: number): boolean {
    return !this.has(key) && !Number.isNaN(key);
  }

  /** The place of a key that it has, if no key was given twice. */
  placeOf(key: number): number {
    const offset = key - this.least;
    let before = this.words[2 * (offset >>> 5)]! & ~(-1 << offset);
    before -= (before >>> 1) & 0x55555555;
    before = (before & 0x33333333) + ((before >>> 2) & 0x33333333);
    return this.words[2 * (offset >>> 5) + 1]! + (Math.imul((before + (before >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24);
  }
}
