import { setTimeout as sleep } from "node:timers/promises";
import { approxDistinct, csv, defineJob, type Emit, join, quantiles } from "fanfold";

/** A join in the shuffle, a map that waits, and aggregators whose states are sketches. */
export default defineJob({
  input: join(
    { sales: csv({ columns: { shop: String, amount: Number } }), shops: csv({ columns: ["id", "town"] }) },
    { on: { sales: (sale) => sale.shop, shops: (shop) => shop.id }, method: "shuffle" },
  ),
  concurrency: 50,
  async map({ sales, shops }, emit: Emit<string, { middle: number; shops: string }>) {
    await sleep(20);
    emit(shops.town, { middle: sales.amount, shops: shops.id });
  },
  aggregate: { middle: quantiles([0.5]), shops: approxDistinct() },
});
