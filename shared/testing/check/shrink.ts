/** A case that goes wrong, and how. */
export interface Example<Item, Evidence> {
  readonly items: readonly Item[];
  readonly evidence: Evidence;
}

/** Each try runs the job. Past either bound the example is as small as it has got. */
const MOST_TRIES = 150;
const MOST_MS = 5000;

/** Drops ever shorter stretches of the items, for as long as `test` still finds evidence in the rest. */
export async function shrink<Item, Evidence>(
  example: Example<Item, Evidence>,
  test: (items: readonly Item[]) => Promise<Evidence | undefined>,
): Promise<Example<Item, Evidence>> {
  const stopAt = Date.now() + MOST_MS;
  let best = example;
  let tries = 0;
  for (let stretch = Math.ceil(best.items.length / 2); stretch > 0; ) {
    const before = best;
    for (let end = best.items.length; end > 0; end -= stretch) {
      if (++tries > MOST_TRIES || Date.now() > stopAt) return best;
      const items = [...best.items.slice(0, Math.max(0, end - stretch)), ...best.items.slice(end)];
      // A job may refuse a part of its input, such as orders without their user. That part is no example.
      const evidence = items.length > 0 ? await test(items).catch(() => undefined) : undefined;
      if (evidence !== undefined) best = { items, evidence };
    }
    if (stretch > 1) stretch = Math.ceil(Math.min(stretch, best.items.length) / 2);
    else if (best === before) break;
  }
  return best;
}
