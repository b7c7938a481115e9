import { csv, defineJob, type Emit, parquet } from "fanfold";

const columns = { address: String, url: String, revenue: Number, agent: String, country: String };

export default defineJob({
  input: csv({ columns }),
  map(visit, emit: Emit<null, object>) {
    emit(null, visit);
  },
  reducers: 0,
  output: parquet({ columns }),
});
