/**
 * Folds one key's values into a state, and the state into a result. States cross the shuffle, so they are made of what
 * values may be made of. `add` and `merge` may change their first argument and return it. `merge` gets the state of
 * the earlier values first, and must give what adding the later values one by one would.
 */
export interface Aggregator<V, S, R> {
  start(): S;
  add(state: S, value: V): S;
  merge(a: S, b: S): S;
  result(state: S): R;
}

export type AnyAggregator = Aggregator<unknown, unknown, unknown>;
