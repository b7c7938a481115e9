import { csv, defineJob, type Emit, sum } from "fanfold";

export default defineJob({
  input: csv({ columns: { address: String, revenue: Number } }),
  map({ address, revenue }, emit: Emit<string, number>) {
    emit(address.slice(0, 8), revenue);
  },
  aggregate: sum(),
});
