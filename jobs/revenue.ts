import { csv, defineJob, distinct, type Emit, mean, sum } from "fanfold";

/** Total and mean revenue and distinct customers for each country, which a side table names. */
export default defineJob({
  input: csv({ columns: { country: String, customer: String, revenue: Number } }),
  side: { countries: csv({ columns: ["code", "name"] }) },
  setup: (ctx) => new Map(ctx.side.countries.map(({ code, name }) => [code.trim(), name.trim()])),
  map({ country, customer, revenue }, emit: Emit<string, { total: number; mean: number; customers: string }>) {
    emit(country.trim(), { total: revenue, mean: revenue, customers: customer.trim() });
  },
  aggregate: { total: sum(), mean: mean(), customers: distinct() },
  *reduce(country, [figures], ctx) {
    yield { country, name: ctx.state.get(country), ...figures };
  },
  output: csv({ columns: ["country", "name", "total", "mean", "customers"] }),
});
