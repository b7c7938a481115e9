import { seededDraw } from "../../base/seeded-draw.ts";

/** One call of the combiner: on values, or on the results of other calls. */
export type CombinerCall = { readonly values: readonly unknown[] } | { readonly calls: readonly CombinerCall[] };

/** The calls whose results reach the reducer. Values keep their order, as they do in the engine. */
export type Grouping = (values: readonly unknown[]) => CombinerCall[];

/** What maps, spills and merges may do to one key's values, the plainest first. */
export const GROUPINGS: readonly Grouping[] = [
  (values) => [{ values }],
  (values) => inTwo(values, Math.ceil(values.length * 0.6)),
  (values) => inTwo(values, 1),
  (values) => inTwo(values, values.length - 1),
  (values) => values.map((value) => ({ values: [value] })),
  (values) => [{ calls: inTwo(values, Math.ceil(values.length * 0.6)) }],
  (values) => {
    const spills = unevenly(values, 1).map((some): CombinerCall => ({ values: some }));
    const passes = unevenly(spills, 2).map((calls): CombinerCall => ({ calls }));
    return unevenly(passes, 3).map((calls) => ({ calls }));
  },
];

function inTwo(values: readonly unknown[], cut: number): CombinerCall[] {
  return [values.slice(0, cut), values.slice(cut)].filter((some) => some.length > 0).map((some) => ({ values: some }));
}

/** Stretches of one to five, the same every time. */
function unevenly<Item>(items: readonly Item[], seed: number): Item[][] {
  const stretches: Item[][] = [];
  for (let at = 0; at < items.length; at += (stretches.at(-1) as Item[]).length) {
    stretches.push(items.slice(at, at + 1 + Math.floor(5 * seededDraw(at * 4 + seed))));
  }
  return stretches;
}
