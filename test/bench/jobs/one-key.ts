import { defineJob, type Emit } from "fanfold";

export default defineJob({
  map(line, emit: Emit<string, string>) {
    emit("everything", line);
  },
  *reduce(_key, lines) {
    yield* lines;
  },
});
