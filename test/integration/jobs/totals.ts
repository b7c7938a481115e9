import { defineJob, type Emit, parquet, sum } from "fanfold";

export default defineJob({
  input: parquet<{ shop: string; amount: number }>(),
  map({ shop, amount }, emit: Emit<string, number>) {
    emit(shop, amount);
  },
  aggregate: sum(),
});
