import { defineJob, type Emit, mean } from "fanfold";

/**
 * The mean of a number on each line. A combiner cannot average: on the sample, the two files' means are 10 and 20,
 * whose mean is 15, while the five numbers' is 14. `mean()` carries a sum and a count, and divides last.
 */
export default defineJob({
  map(line, emit: Emit<string, number>, ctx) {
    if (!line.trim()) return;
    if (Number.isFinite(Number(line))) emit("avg", Number(line));
    else ctx.reject(`"${line}" is not a number`);
  },
  aggregate: mean(),
});
