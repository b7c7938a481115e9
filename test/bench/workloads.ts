import type { Comparison } from "./answer.ts";
import { type Dataset, records, shop, tenLines, visits, words } from "./datasets.ts";

/** Every engine has a program of each of these names. */
export type Program = "wordcount" | "sort" | "revenue" | "join";

export interface Workload extends Comparison {
  readonly title: string;
  readonly program: Program;
  readonly dataset: Dataset;
}

export type WorkloadName = Program | "ten-lines";

export const WORKLOADS: Record<WorkloadName, Workload> = {
  wordcount: { title: "Word count", program: "wordcount", dataset: words },
  sort: { title: "Sort", program: "sort", dataset: records, sortKey: (line) => line.slice(0, 10) },
  revenue: { title: "Revenue by prefix", program: "revenue", dataset: visits, normalise: roundToCents },
  join: { title: "Join", program: "join", dataset: shop },
  "ten-lines": { title: "Ten lines", program: "wordcount", dataset: tenLines },
};

/** Engines add floats in different orders, which moves the last digits. */
function roundToCents(line: string): string {
  const [prefix, total] = line.split("\t");
  return `${prefix}\t${Number(total).toFixed(2)}`;
}
