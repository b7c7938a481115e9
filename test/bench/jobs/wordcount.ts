import { defineJob, type Emit, sum } from "fanfold";

export default defineJob({
  map(line, emit: Emit<string, number>) {
    for (let start = 0; start < line.length; ) {
      let end = line.indexOf(" ", start);
      if (end < 0) end = line.length;
      if (end > start) emit(line.slice(start, end), 1);
      start = end + 1;
    }
  },
  aggregate: sum(),
});
