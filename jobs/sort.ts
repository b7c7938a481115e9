import { defineJob, type Emit } from "fanfold";

/** Sorts lines by their bytes. The parts, in order, are one sorted file. */
export default defineJob({
  map(line, emit: Emit<string, null>) {
    emit(line, null);
  },
  partition: "range",
});
