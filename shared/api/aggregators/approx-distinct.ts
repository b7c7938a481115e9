import type { Aggregator } from "../aggregator.ts";
import type { Key } from "../key.ts";
import { checkKey } from "../key-order.ts";
import { HASH_BITS, hashOf, identity } from "./identity.ts";

/** HyperLogLog's standard error is 1.04 over the root of the number of registers, which makes 0.81%. */
const INDEX_BITS = 14;
const REGISTERS = 2 ** INDEX_BITS;
const RANK_BITS = HASH_BITS - INDEX_BITS;
/** This many hashes take as much room as the registers do. */
const MOST_HASHES = REGISTERS / 8;

/** The different hashes in ascending order, or registers once there are too many. Either depends only on the set of values. */
type Sketch = number[] | Uint8Array;

/** About how many different values there are, with a standard error of 0.81%, in at most 16 KB. It skips null. */
export function approxDistinct(): Aggregator<Key, Sketch, number> {
  return {
    start: () => [],
    add(sketch, value) {
      if (value === null) return sketch;
      checkKey(value, "approxDistinct()");
      return addHash(sketch, hashOf(identity(value)));
    },
    merge(a, b) {
      if (Array.isArray(b)) return b.reduce(addHash, a);
      const registers = Array.isArray(a) ? registersOf(a) : a;
      for (let i = 0; i < REGISTERS; i++) registers[i] = Math.max(registers[i]!, b[i]!);
      return registers;
    },
    result: (sketch) => (Array.isArray(sketch) ? sketch.length : Math.round(estimate(sketch))),
  };
}

function addHash(sketch: Sketch, hash: number): Sketch {
  if (!Array.isArray(sketch)) return raise(sketch, hash);
  let at = 0;
  for (let end = sketch.length; at < end; ) {
    const middle = (at + end) >>> 1;
    if (sketch[middle]! < hash) at = middle + 1;
    else end = middle;
  }
  if (sketch[at] !== hash) sketch.splice(at, 0, hash);
  return sketch.length > MOST_HASHES ? registersOf(sketch) : sketch;
}

function registersOf(hashes: readonly number[]): Uint8Array {
  return hashes.reduce(raise, new Uint8Array(REGISTERS));
}

/** The last bits of a hash choose a register, which keeps the latest place where the other bits had their first 1. */
function raise(registers: Uint8Array, hash: number): Uint8Array {
  const index = hash & (REGISTERS - 1);
  const first32 = Math.floor(hash / 2 ** (HASH_BITS - 32));
  const zeros = first32 > 0 ? Math.clz32(first32) : RANK_BITS + Math.clz32(hash >>> INDEX_BITS) - 32;
  if (zeros >= registers[index]!) registers[index] = zeros + 1;
  return registers;
}

/**
 * Otmar Ertl's improved raw estimator, which needs no table of biases. His term for registers that are full is left
 * out, since it matters only near 2^52 values.
 */
function estimate(registers: Uint8Array): number {
  const ranks = new Uint32Array(RANK_BITS + 2);
  for (const rank of registers) ranks[rank]!++;
  let total = 0;
  for (let rank = RANK_BITS + 1; rank > 0; rank--) total = (total + ranks[rank]!) / 2;
  return (REGISTERS * REGISTERS) / (2 * Math.LN2 * (total + REGISTERS * sigma(ranks[0]! / REGISTERS)));
}

/** x + x^2 + 2x^4 + 4x^8 + …, which stands in for the share x of registers that are empty. */
function sigma(x: number): number {
  let total = x;
  for (let power = x * x, weight = 1; total + power * weight > total; power *= power, weight *= 2) {
    total += power * weight;
  }
  return total;
}
