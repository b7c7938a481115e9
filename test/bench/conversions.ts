import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { type Dataset, visits } from "./datasets.ts";
import { duckdbCommand, sqlString } from "./peers/duckdb-binary.ts";

/** A dataset of one file in another format, with the same answer. */
export interface Conversion {
  readonly source: Dataset;
  readonly file: string;
  convert(from: string, to: string, cache: string): void;
}

export const gzippedVisits: Conversion = {
  source: visits,
  file: "visits.csv.gz",
  convert: (from, to) => writeFileSync(to, gzipSync(readFileSync(from))),
};

export const jsonlVisits = visitsByDuckdb("visits.jsonl", "FORMAT json");

export const parquetVisits = visitsByDuckdb("visits.parquet", "FORMAT parquet, COMPRESSION snappy");

/** Another program writes these, so that Fanfold is not timed on a layout of its own choosing. */
function visitsByDuckdb(file: string, options: string): Conversion {
  return {
    source: visits,
    file,
    convert(from, to, cache) {
      const sql = `COPY (FROM read_csv(${sqlString(from)})) TO ${sqlString(to)} (${options})`;
      const [program, ...args] = duckdbCommand(cache, sql);
      execFileSync(program, args);
    },
  };
}
