import { setTimeout as sleep } from "node:timers/promises";
import { defineJob, type Emit } from "fanfold";

/** Sorts lines in one partition, and waits at each that asks for it. */
export default defineJob({
  map(line, emit: Emit<string, null>) {
    emit(line, null);
  },
  async *reduce(line) {
    if (line.endsWith("wait")) await sleep(250);
    yield line;
  },
  reducers: 1,
  divisible: true,
  settings: { sortBuffer: "64KB" },
});
