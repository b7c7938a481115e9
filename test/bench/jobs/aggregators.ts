import { count, csv, defineJob, type Emit, max, sum } from "fanfold";

export default defineJob({
  input: csv({ columns: { address: String, revenue: Number, duration: Number } }),
  map({ address, revenue, duration }, emit: Emit<string, { total: number; visits: number; longest: number }>) {
    emit(address.slice(0, 8), { total: revenue, visits: 1, longest: duration });
  },
  aggregate: { total: sum(), visits: count(), longest: max() },
  *reduce(prefix, [figures]) {
    yield [prefix, figures.total, figures.visits, figures.longest];
  },
});
