import type { Column } from "./cell-types.ts";

/** `Customer ID`, `customer_id` and `customerId` are one name, unless a file has the very one asked for. */
export function foldName(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]+/g, "");
}

export function hasColumns(names: readonly string[], wanted: readonly Column[]): boolean {
  const folded = new Set(names.map(foldName));
  return wanted.every(({ name }) => folded.has(foldName(name)));
}

/** Those of the wanted columns that a file has. */
export function columnsAmong(names: readonly string[], wanted: readonly Column[]): Column[] {
  const folded = new Set(names.map(foldName));
  return wanted.filter(({ name }) => folded.has(foldName(name)));
}

/** The position of each wanted column among a file's. */
export function findColumns(
  names: readonly string[],
  wanted: readonly Column[],
  fail: (fault: string) => never,
): number[] {
  const byFold = new Map<string, number[]>();
  for (const [at, folded] of names.map(foldName).entries()) {
    if (!byFold.get(folded)?.push(at)) byFold.set(folded, [at]);
  }
  return wanted.map(({ name }) => {
    const alike = byFold.get(foldName(name)) ?? [];
    const exact = alike.filter((at) => names[at] === name);
    const found = exact.length > 0 ? exact : alike;
    if (found.length === 1) return found[0]!;
    const shown = names.slice(0, 30).map((other) => JSON.stringify(other.slice(0, 60)));
    const among = `among ${shown.join(", ")}${names.length > shown.length ? " and more" : ""}`;
    return fail(`there is ${found.length === 0 ? "no" : "more than one"} column ${JSON.stringify(name)} ${among}.`);
  });
}
