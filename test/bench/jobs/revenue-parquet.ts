import { defineJob, type Emit, parquet, sum } from "fanfold";

export default defineJob({
  input: parquet({ columns: { address: String, revenue: Number } }),
  map({ address, revenue }, emit: Emit<string, number>) {
    emit(address.slice(0, 8), revenue);
  },
  aggregate: sum(),
});
