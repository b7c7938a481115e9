import { defineJob, type Emit, from, iterate, join, sum } from "fanfold";

/** Every page with the pages that it links to, from lines such as `home about`. It runs once, not in every round. */
const links = defineJob({
  map(line, emit: Emit<string, string[]>, ctx) {
    const [page, target, ...more] = line.trim().split(/\s+/);
    if (!page) return;
    if (!target || more.length > 0) return ctx.reject("not a page and the page that it links to");
    emit(page, [target]);
    emit(target, []);
  },
  *reduce(page, targets) {
    yield { page, targets: [...targets].flat() };
  },
});

const evenRanks = defineJob({
  input: from(links),
  map: ({ page }, emit: Emit<string, number>) => emit(page, 1),
  reducers: 0,
});

/** PageRank, with a damping of 0.85, until no rank moves by more than 0.001. A page with no links passes nothing on. */
export default iterate({
  start: evenRanks,
  step: (previous) =>
    defineJob({
      input: join({ ranks: previous, links: from(links) }, { on: { ranks: ([page]) => page, links: (l) => l.page } }),
      map({ ranks: [page, rank], links: { targets } }, emit: Emit<string, { before: number; received: number }>) {
        emit(page, { before: rank, received: 0 });
        for (const target of targets) emit(target, { before: 0, received: rank / targets.length });
      },
      aggregate: { before: sum(), received: sum() },
      *reduce(page, totals, ctx): Generator<[string, number]> {
        for (const { before, received } of totals) {
          const rank = 0.15 + 0.85 * received;
          if (Math.abs(rank - before) > 0.001) ctx.count("moved");
          yield [page, rank];
        }
      },
    }),
  until: (counters) => !counters.moved,
  max: 50,
});
