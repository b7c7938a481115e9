import { isDeepStrictEqual } from "node:util";
import type { AnyAggregator } from "../../api/aggregator.ts";
import { EMPTY_SUM, SAFE_TO_ADD } from "../../api/aggregators/exact-sum.ts";
import { keepsOf } from "../../api/aggregators/marks.ts";
import { addsOf } from "../../api/aggregators/totals.ts";
import type { Key } from "../../api/key.ts";
import type { Blocks } from "../codec/records.ts";
import { ValueCopier } from "../codec/value-writer.ts";
import { errorForKey } from "../merge/groups.ts";
import type { Shuffle } from "../shuffle.ts";
import type { Collected, Collector } from "./collector.ts";
import type { FoldedField } from "./fold-table.ts";
import { FoldTable, foldedFields } from "./fold-table.ts";
import { FOLDS } from "./folds.ts";
import type { SortBuffer } from "./sort-buffer.ts";

const FOLDS_BY_MARK = {
  value: FOLDS.sum,
  one: FOLDS.count,
  "sum and count": FOLDS.mean,
  least: FOLDS.min,
  greatest: FOLDS.max,
};

const EMPTY_FLOATS = Float64Array.of(EMPTY_SUM, 0, EMPTY_SUM, 0);

/**
 * Gives the states that `StateCollector` would for `mean()`, `min()`, `max()`, and objects of those, `sum()` and
 * `count()`, several times faster.
 */
export class NumberCollector implements Collector {
  readonly combines = true;
  private readonly table: FoldTable;
  private readonly aggregator: AnyAggregator;
  /** Undefined for a single aggregator, which is then the only field. */
  private readonly names: readonly string[] | undefined;
  private readonly counts: readonly boolean[];
  private readonly copier = new ValueCopier();
  private valueBytes = 0;
  /** An aggregator that threw may have left a state half changed, so the task fails even if the job carries on. */
  private failure: Error | undefined;

  /** Undefined if the job has other aggregators. */
  static of(shuffle: Shuffle, buffer: SortBuffer, whole: AnyAggregator): NumberCollector | undefined {
    const aggregate = shuffle.job.aggregate as Record<string, AnyAggregator>;
    const names = typeof aggregate.add === "function" ? undefined : Object.keys(aggregate);
    const fields = foldedFields(
      (names ? Object.values(aggregate) : [whole]).map((aggregator) => {
        const mark = addsOf(aggregator) ?? keepsOf(aggregator);
        return { aggregator, fold: mark && FOLDS_BY_MARK[mark] };
      }),
    );
    // A job may have built an aggregator of its own around a built-in `add`.
    const isBuiltIn = ({ aggregator, fold }: FoldedField): boolean =>
      fold !== undefined && isDeepStrictEqual(aggregator.start(), fold.stateOf(EMPTY_FLOATS, 0));
    if (fields.length === 0 || !fields.every(isBuiltIn)) return undefined;
    return new NumberCollector(new FoldTable(shuffle, buffer, fields), whole, names, fields);
  }

  private constructor(
    table: FoldTable,
    aggregator: AnyAggregator,
    names: readonly string[] | undefined,
    fields: readonly FoldedField[],
  ) {
    this.table = table;
    this.aggregator = aggregator;
    this.names = names;
    this.counts = fields.map(({ fold }) => fold === FOLDS.count);
  }

  add(key: Key, value: unknown): boolean {
    const { table, names, counts } = this;
    const bytes = this.copier.measure(value);
    if (names && (typeof value !== "object" || value === null || value.constructor !== Object))
      return this.addRare(key, value);
    for (let field = 0; field < counts.length; field++) {
      const amount = counts[field] ? 1 : names ? (value as Record<string, unknown>)[names[field]!] : value;
      if (typeof amount === "number" ? !(Math.abs(amount) < SAFE_TO_ADD) : amount !== null)
        return this.addRare(key, value);
      table.stage(field, amount);
    }
    const full = table.add(key, value);
    this.valueBytes += bytes;
    return full;
  }

  private addRare(key: Key, value: unknown): boolean {
    const { table, names, counts, aggregator } = this;
    const copy = this.copier.copy(value);
    try {
      // It refuses what it cannot take before the key is taken in.
      aggregator.add(aggregator.start(), copy);
    } catch (error) {
      this.failure ??= errorForKey(error, "aggregate", key);
      throw this.failure;
    }
    for (let field = 0; field < counts.length; field++)
      table.stage(field, counts[field] ? 1 : names ? (copy as Record<string, unknown>)[names[field]!] : copy);
    const { added } = table;
    try {
      const full = table.add(key, value);
      this.valueBytes += this.copier.bytes;
      return full;
    } catch (error) {
      table.unstage();
      if (table.added === added) throw error;
      this.failure ??= errorForKey(error, "aggregate", key);
      throw this.failure;
    }
  }

  finish(): Collected {
    if (this.failure) throw this.failure;
    const { table } = this;
    const bytes = table.finish();
    return { pairs: table.added, pairBytes: table.keys.keyBytes + this.valueBytes, bytes };
  }

  blocks(partition: number): Blocks {
    return this.table.stateBlocks(partition, this.names !== undefined);
  }

  clear(): void {
    this.table.clear();
    this.valueBytes = 0;
  }
}
