import { defineJob, type Emit, parquet, sum } from "fanfold";

export default defineJob({
  input: parquet({ columns: { shop: String, amount: Number } }),
  map({ shop, amount }, emit: Emit<string, number>) {
    emit(shop, amount);
  },
  aggregate: sum(),
});
