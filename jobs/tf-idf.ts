import { basename } from "node:path";
import { count, defineJob, distinct, type Emit, from, sum } from "fanfold";

const termCounts = defineJob({
  map(line, emit: Emit<[term: string, doc: string], number>, ctx) {
    for (const term of line.toLowerCase().match(/\p{L}+/gu) ?? []) emit([term, basename(ctx.file)], 1);
  },
  aggregate: sum(),
});

const docsWithTerm = defineJob({
  input: from(termCounts),
  map: ([[term]], emit: Emit<string, number>) => emit(term, 1),
  aggregate: count(),
});

const docCount = defineJob({
  input: from(termCounts),
  map: ([[, doc]], emit: Emit<null, string>) => emit(null, doc),
  aggregate: distinct(),
});

/** How telling each word is for each file: its count there, times the logarithm of how rare files with it are. */
export default defineJob({
  // Equal keys keep the order of the inputs, so a term's number of files comes before its counts.
  input: { docs: from(docsWithTerm), terms: from(termCounts) },
  side: { total: from(docCount) },
  map({ from, record }, emit: Emit<string, [doc: string, count: number]>) {
    if (from === "docs") emit(record[0], ["", record[1]]);
    else emit(record[0][0], [record[0][1], record[1]]);
  },
  *reduce(term, values, ctx) {
    let idf: number | undefined;
    for (const [doc, count] of values) {
      if (idf === undefined) idf = Math.log((ctx.side.total[0] ?? 0) / count);
      else yield [term, doc, count * idf];
    }
  },
});
