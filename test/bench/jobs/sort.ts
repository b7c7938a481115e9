import { defineJob, type Emit } from "fanfold";

export default defineJob({
  map(line, emit: Emit<string, string>) {
    emit(line.slice(0, 10), line.slice(11));
  },
  // Keys are uniform over the 94 characters from "!" (33) to "~".
  partition: (key, _value, reducers) => Math.floor(((key.charCodeAt(0) - 33) * reducers) / 94),
});
