import type { Fitted } from "../aggregate-types.ts";
import type { Aggregator } from "../aggregator.ts";
import type { Key } from "../key.ts";
import { checkKey, compareKeys } from "../key-order.ts";
import { keeping } from "./marks.ts";

/** The value that would sort first as a key. It skips null, and gives null if there is nothing else. */
export function min<V extends Key = number>(): Aggregator<V | null, V | undefined, V> & Fitted<Key, "one"> {
  return extreme("min()", -1);
}

/** The value that would sort last as a key. It skips null, and gives null if there is nothing else. */
export function max<V extends Key = number>(): Aggregator<V | null, V | undefined, V> & Fitted<Key, "one"> {
  return extreme("max()", 1);
}

function extreme<V extends Key>(name: string, direction: number): Aggregator<V | null, V | undefined, V> {
  const add = (state: V | undefined, value: V | null): V | undefined => {
    if (value === null) return state;
    checkKey(value, name);
    return state === undefined || compareKeys(value, state) * direction > 0 ? value : state;
  };
  return {
    start: () => undefined,
    add: keeping(direction < 0 ? "least" : "greatest", add),
    merge: (a, b) => (b === undefined ? a : add(a, b)),
    result: (state) => (state ?? null) as V,
  };
}

/** The `n` values that would sort last as keys, the greatest first. It skips null. To rank things, emit `[score, thing]`. */
export function top<V extends Key = number>(n: number): Aggregator<V | null, V[], V[]> & Fitted<Key, "list"> {
  if (!Number.isSafeInteger(n) || n < 1) throw new Error(`top(${n}) needs a whole number of at least 1.`);
  const greatest = (values: V[]): V[] => values.toSorted((a, b) => compareKeys(b, a)).slice(0, n);
  // Once a state has n values, its first n are sorted. Greater ones wait behind them, and are sorted in n at a time.
  const add = (best: V[], value: V | null): V[] => {
    if (value === null) return best;
    checkKey(value, "top()");
    if (best.length >= n && compareKeys(value, best[n - 1]!) <= 0) return best;
    return best.push(value) % n === 0 ? greatest(best) : best;
  };
  return { start: () => [], add, merge: (a, b) => b.reduce(add, a), result: greatest };
}
