import { defineJob, type Emit, sum } from "fanfold";

export default defineJob({
  map(line, emit: Emit<string, number>) {
    const [address = "", , , revenue] = line.split(",");
    if (address !== "address") emit(address.slice(0, 8), Number(revenue));
  },
  aggregate: sum(),
});
