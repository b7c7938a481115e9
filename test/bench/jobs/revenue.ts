import { defineJob, type Emit, sum } from "fanfold";

export default defineJob({
  map(line, emit: Emit<string, number>) {
    const afterAddress = line.indexOf(",");
    const afterDate = line.indexOf(",", line.indexOf(",", afterAddress + 1) + 1);
    const revenue = line.slice(afterDate + 1, line.indexOf(",", afterDate + 1));
    emit(line.slice(0, Math.min(8, afterAddress)), Number.parseFloat(revenue));
  },
  aggregate: sum(),
});
