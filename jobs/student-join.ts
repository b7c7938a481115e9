import { defineJob, type Emit } from "fanfold";

/** Each student with their courses: a reduce-side join of `name id` lines and `id course` lines. */
export default defineJob({
  map(line, emit: Emit<string, { name?: string; course?: string }>, ctx) {
    const [first, second, ...more] = line.trim().split(/\s+/);
    if (!first) return;
    if (!second || more.length > 0) ctx.reject("not a line of two fields");
    else if (/student_info[^/]*$/i.test(ctx.file)) emit(second, { name: first });
    else emit(first, { course: second });
  },
  *reduce(id, values) {
    const rows = [...values];
    yield [id, [...rows.flatMap((row) => row.name ?? []), ...rows.flatMap((row) => row.course ?? [])].join(" ")];
  },
});
