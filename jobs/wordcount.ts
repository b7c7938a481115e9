import { defineJob, type Emit, sum } from "fanfold";

/** How often each word occurs. */
export default defineJob({
  map(line, emit: Emit<string, number>) {
    for (const word of line.split(/[ \t]+/)) if (word) emit(word, 1);
  },
  aggregate: sum(),
});
