import type { Comparison } from "./answer.ts";
import { type Conversion, gzippedVisits, jsonlVisits, parquetVisits } from "./conversions.ts";
import { type Dataset, records, shop, tenLines, visits, words } from "./datasets.ts";

/** Every engine has a program of each of these names. */
export type CommonProgram = "wordcount" | "sort" | "revenue" | "join";

/** The name of a job in `jobs`, and of DuckDB's query for the same answer. */
export type Program =
  CommonProgram | "revenue-split" | "revenue-jsonl" | "revenue-parquet" | "aggregators" | "write-parquet";

export interface Workload extends Comparison {
  readonly title: string;
  readonly program: Program;
  readonly dataset: Dataset | Conversion;
  /** DuckDB writes its input or reads its output. */
  readonly needsDuckdb?: boolean;
  readonly writesParquet?: boolean;
}

export type WorkloadName = Program | "revenue-gzip" | "ten-lines";

const revenue = { program: "revenue", normalise: roundToCents(1) } as const;

export const WORKLOADS: Record<WorkloadName, Workload> = {
  revenue: { ...revenue, title: "Sum by key, CSV", dataset: visits },
  "revenue-split": { ...revenue, title: "Sum by key, with split", program: "revenue-split", dataset: visits },
  "revenue-gzip": { ...revenue, title: "Sum by key, gzipped CSV", dataset: gzippedVisits },
  "revenue-jsonl": {
    ...revenue,
    title: "Sum by key, JSON Lines",
    program: "revenue-jsonl",
    dataset: jsonlVisits,
    needsDuckdb: true,
  },
  "revenue-parquet": {
    ...revenue,
    title: "Sum by key, Parquet",
    program: "revenue-parquet",
    dataset: parquetVisits,
    needsDuckdb: true,
  },
  aggregators: {
    title: "Three aggregators",
    program: "aggregators",
    dataset: { ...visits, question: "figures" },
    normalise: roundToCents(1),
  },
  "write-parquet": {
    title: "CSV to Parquet",
    program: "write-parquet",
    dataset: { ...visits, question: "rows" },
    normalise: roundToCents(2),
    needsDuckdb: true,
    writesParquet: true,
  },
  join: { title: "Join", program: "join", dataset: shop, normalise: roundToCents(3) },
  sort: { title: "Sort", program: "sort", dataset: records, sortKey: (line) => line.slice(0, 10) },
  wordcount: { title: "Word count", program: "wordcount", dataset: words },
  "ten-lines": { title: "Ten lines", program: "wordcount", dataset: tenLines },
};

/** The same job on the same rows, once for each input format. */
export const FORMAT_WORKLOADS: readonly WorkloadName[] = [
  "revenue",
  "revenue-gzip",
  "revenue-jsonl",
  "revenue-parquet",
];

/** Whether every engine runs it: it reads plain text, and its program is a common one. */
export function isCommon(workload: Workload): workload is Workload & { readonly program: CommonProgram } {
  return !("source" in workload.dataset) && ["wordcount", "sort", "revenue", "join"].includes(workload.program);
}

/** Engines add floats in different orders, which moves the last digits, and spell them in different ways. */
function roundToCents(column: number): (line: string) => string {
  return (line) => {
    const cells = line.split("\t");
    return cells.with(column, Number(cells[column]).toFixed(2)).join("\t");
  };
}
