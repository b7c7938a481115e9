import type { Fitted } from "../aggregate-types.ts";
import type { Aggregator } from "../aggregator.ts";
import type { Key } from "../key.ts";
import { checkKey, compareKeys } from "../key-order.ts";

type Best<V> = [key: Key, value: V] | undefined;
type ExtremeBy<V> = Aggregator<V | null, Best<V>, V> & Fitted<V, "one">;

/** TypeScript types `keyOf` before it has looked at `map`. So its parameter is checked only if it is annotated. */
// biome-ignore lint/suspicious/noExplicitAny: With unknown, no field of the value could be read.
type Unannotated = any;

/** The value for which `keyOf` gives the greatest key, and the first such on a tie. It skips null values and null keys. */
export function maxBy<V = Unannotated>(keyOf: (value: V) => Key): ExtremeBy<NoInfer<V>> {
  return extremeBy("maxBy()", 1, keyOf);
}

/** The value for which `keyOf` gives the least key, and the first such on a tie. It skips null values and null keys. */
export function minBy<V = Unannotated>(keyOf: (value: V) => Key): ExtremeBy<NoInfer<V>> {
  return extremeBy("minBy()", -1, keyOf);
}

function extremeBy<V>(name: string, direction: number, keyOf: (value: V) => Key): ExtremeBy<V> {
  if (typeof keyOf !== "function") throw new Error(`${name} needs a function, such as (order) => order.total.`);
  const user = `${name}, from its function,`;
  const merge = (a: Best<V>, b: Best<V>): Best<V> => (!a || (b && compareKeys(b[0], a[0]) * direction > 0) ? b : a);
  return {
    start: () => undefined,
    add(best, value) {
      if (value === null) return best;
      const key = keyOf(value);
      if (key === null) return best;
      checkKey(key, user);
      return merge(best, [key, value]);
    },
    merge,
    result: (best) => (best ? best[1] : (null as V)),
  };
}
