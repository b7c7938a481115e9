import { LIMITS } from "../base/limits.ts";
import { MB } from "../base/units.ts";
import type { Fitted } from "./aggregate-types.ts";
import type { Aggregator, AnyAggregator } from "./aggregator.ts";
import { addExactly, EMPTY_SUM, type ExactSum, isEmptySum, mergeSums, rounded } from "./exact-sum.ts";
import type { Key } from "./key.ts";
import { checkKey, compareKeys, narrowed } from "./key-order.ts";

/** What an `add` adds to an `ExactSum`. The engine does that faster by itself, and a job's bundle can only tell it so. */
export type Adds = "value" | "one";

export function addsOf({ add }: AnyAggregator): Adds | undefined {
  return (add as { fanfoldAdds?: Adds }).fanfoldAdds;
}

function marked<Add extends object>(fanfoldAdds: Adds, add: Add): Add {
  return Object.assign(add, { fanfoldAdds });
}

/**
 * Adds exactly and rounds once, so the order of the values makes no difference. It skips null, and gives null if
 * there is nothing else. The result is a bigint if any value is one and the sum is whole.
 */
export function sum<V extends number | bigint = number>(): Aggregator<V | null, ExactSum, V> &
  Fitted<number | bigint, "total"> {
  const add = marked("value", (state: ExactSum, value: V | null) =>
    value === null ? state : addExactly(state, value),
  );
  const result = (state: ExactSum): V => (isEmptySum(state) ? null : rounded(state)) as V;
  return { start: () => EMPTY_SUM, add, merge: mergeSums, result };
}

/** How many values there are, whatever they are. */
export function count(): Aggregator<unknown, number, number> {
  const add = marked("one", (state: number) => state + 1);
  return { start: () => 0, add, merge: (a, b) => a + b, result: (state) => state };
}

/** The exact sum divided by the count. It skips null, and gives null if there is nothing else. */
export function mean(): Aggregator<number | bigint | null, [sum: ExactSum, count: number], number> {
  return {
    start: () => [EMPTY_SUM, 0],
    add(state, value) {
      if (value === null) return state;
      state[0] = addExactly(state[0], value);
      state[1]++;
      return state;
    },
    merge: (a, b) => [mergeSums(a[0], b[0]), a[1] + b[1]],
    result: ([total, values]) => (values === 0 ? (null as never) : Number(rounded(total)) / values),
  };
}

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
    add,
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

interface Seen {
  readonly values: Set<Identity>;
  bytes: number;
}

/** How many different values there are, exactly. One key's different values are held in memory. */
export function distinct(): Aggregator<Key, Seen, number> {
  return {
    start: () => ({ values: new Set(), bytes: 0 }),
    add(seen, value) {
      checkKey(value, "distinct()");
      return see(seen, identity(value));
    },
    merge(a, b) {
      for (const value of b.values) see(a, value);
      return a;
    },
    result: (seen) => seen.values.size,
  };
}

function see(seen: Seen, value: Identity): Seen {
  const before = seen.values.size;
  if (seen.values.add(value).size === before) return seen;
  seen.bytes += typeof value === "string" ? value.length : 8;
  if (before >= LIMITS.distinctValues || seen.bytes > LIMITS.distinctBytes) {
    throw new Error(
      `distinct() holds at most ${LIMITS.distinctValues.toLocaleString("en-US")} values or ${LIMITS.distinctBytes / MB} MB for one key. ` +
        "Emit [key, value] as the key with groupBy: 1, and count the changes of value in reduce.",
    );
  }
  return seen;
}

type Identity = Exclude<Key, object>;

/** A Set tells objects apart by reference, so dates and tuples become strings, set off from real ones by a NUL. */
function identity(value: Key): Identity {
  if (typeof value === "bigint") return narrowed(value);
  if (typeof value === "string") return value.charCodeAt(0) === 0 ? `\0${value}` : value;
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Date) return `\0${value.getTime()}`;
  return `\0${JSON.stringify(value.map(identity).map((element) => `${typeof element} ${element}`))}`;
}
