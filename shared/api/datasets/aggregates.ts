import type { Aggregator, AnyAggregator } from "../aggregator.ts";
import { approxDistinct } from "../aggregators/approx-distinct.ts";
import { distinct } from "../aggregators/distinct.ts";
import { maxBy, minBy } from "../aggregators/extreme-by.ts";
import { max, min, top } from "../aggregators/extremes.ts";
import { quantiles } from "../aggregators/quantiles.ts";
import { count, mean, sum } from "../aggregators/totals.ts";
import type { Context } from "../job.ts";
import type { Key } from "../key.ts";
import type { Decimal, Numeric } from "../values/decimal.ts";
import type { NameOf } from "./row-types.ts";
import type { AggregateField } from "./steps.ts";

export interface Aggregate<Result> extends AggregateField {
  /** Never set: it only carries the type. */
  readonly result?: Result;
}

/** A field's name, or a function of the row. */
type Of<Row, Value> = NameOf<Row, Value> | ((row: Row, ctx: Context) => Value | null | undefined);

type ValueOf<Row, Given> = NonNullable<
  Given extends (...given: never[]) => infer Value ? Value : Row[Given & keyof Row]
>;

type Total<Value> = Value extends bigint ? bigint : Value extends Decimal ? Decimal : number;

/** The `a` of `aggregate((a) => ({ … }))`. All but `count()` and `use` skip null, and give null if there is nothing else. */
export interface Aggregates<Row> {
  /** How many rows there are, or in how many the value is not null. */
  count(of?: Of<Row, unknown>): Aggregate<number>;
  /** A field that is taken by name is added as its decimal digits, so money stays exact. */
  sum<Given extends Of<Row, Numeric>>(of: Given): Aggregate<Total<ValueOf<Row, Given>>>;
  mean(of: Of<Row, Numeric>): Aggregate<number>;
  min<Given extends Of<Row, Key>>(of: Given): Aggregate<ValueOf<Row, Given>>;
  max<Given extends Of<Row, Key>>(of: Given): Aggregate<ValueOf<Row, Given>>;
  /** The whole row with the least value, and the first such on a tie. */
  minBy(of: Of<Row, Key>): Aggregate<Row>;
  maxBy(of: Of<Row, Key>): Aggregate<Row>;
  /** The `n` greatest values, the greatest first. */
  top<Given extends Of<Row, Key>>(n: number, of: Given): Aggregate<ValueOf<Row, Given>[]>;
  /** How many different values there are, exactly. */
  distinct(of: Of<Row, Key>): Aggregate<number>;
  approxDistinct(of: Of<Row, Key>): Aggregate<number>;
  quantiles<const Shares extends readonly number[]>(
    shares: Shares,
    of: Of<Row, Numeric>,
  ): Aggregate<{ -readonly [At in keyof Shares]: number }>;
  use<Value, State, Result>(
    aggregator: Aggregator<Value, State, Result>,
    of: Of<Row, NoInfer<Value>>,
  ): Aggregate<Result>;
}

type Given = AggregateField["of"];

function field(
  aggregator: Aggregator<never, never, unknown> | object,
  of: Given,
  kind?: AggregateField["kind"],
): AggregateField {
  if (typeof of === "string" || typeof of === "function") return { kind, aggregator: aggregator as AnyAggregator, of };
  throw new Error(
    `An aggregator takes a field's name or a function of the row, as in a.sum("amount"), not ${String(of)}.`,
  );
}

function rowWith(extreme: typeof maxBy, of: Given): AggregateField {
  const keyOf = typeof of === "string" ? (row: Record<string, unknown>): unknown => row[of] : field({}, of).of!;
  return field(
    extreme((row) => ((keyOf as (row: unknown) => unknown)(row) ?? null) as Key),
    (row) => row,
    "row",
  );
}

export const AGGREGATES: Record<keyof Aggregates<unknown>, (...given: never[]) => AggregateField> = {
  count: (of?: Given) =>
    of === undefined ? { kind: "count", aggregator: count() as AnyAggregator } : field(count(), of, "count"),
  sum: (of: Given) => field(sum(), of, "sum"),
  mean: (of: Given) => field(mean(), of, "mean"),
  min: (of: Given) => field(min(), of, "min"),
  max: (of: Given) => field(max(), of, "max"),
  minBy: (of: Given) => rowWith(minBy, of),
  maxBy: (of: Given) => rowWith(maxBy, of),
  top: (n: number, of: Given) => field(top(n), of),
  distinct: (of: Given) => field(distinct(), of, "distinct"),
  approxDistinct: (of: Given) => field(approxDistinct(), of),
  quantiles: (shares: number[], of: Given) => field(quantiles(shares), of),
  use: (aggregator: AnyAggregator, of: Given) => field(aggregator, of),
};
