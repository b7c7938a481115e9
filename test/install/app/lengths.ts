import { defineJob, type Emit, sum } from "fanfold";

export default defineJob({
  map(line, emit: Emit<number, number>) {
    emit(line.length, 1);
    // @ts-expect-error This would pass if the package's types had become `any`.
    line satisfies number;
  },
  aggregate: sum(),
});
