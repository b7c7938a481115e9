import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Engine } from "../engine.ts";
import type { Program } from "../workloads.ts";
import { AS_LINES, duckdbCommand, findDuckdb, sqlString } from "./duckdb-binary.ts";
import { DUCKDB_VERSION } from "./install.ts";

const VISITS = "address url day revenue:DOUBLE agent country language word duration:INTEGER";

const QUERIES: Record<Program, (...files: string[]) => string> = {
  wordcount: (file) =>
    `SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM ${lines(file, "line")}) GROUP BY 1`,
  sort: (file) => `FROM ${lines(file, "key payload")} ORDER BY key`,
  revenue: (file) => revenue(csv(file, VISITS)),
  "revenue-split": (file) => revenue(csv(file, VISITS)),
  "revenue-jsonl": (file) =>
    revenue(`read_json(${file}, format = 'newline_delimited', columns = ${typed("address revenue:DOUBLE")})`),
  "revenue-parquet": (file) => revenue(`read_parquet(${file})`),
  aggregators: (file) =>
    `SELECT address[1:8], sum(revenue), count(*), max(duration) FROM ${csv(file, VISITS)} GROUP BY 1`,
  "write-parquet": (file) => `SELECT address, url, revenue, agent, country FROM ${csv(file, VISITS)}`,
  join: (users, orders) =>
    `SELECT id, name, number, amount
     FROM ${csv(users, "id name country")} users JOIN ${csv(orders, "number:BIGINT id amount:DOUBLE")} orders USING (id)`,
};

export function duckdb(cache: string): Engine | undefined {
  if (!findDuckdb(cache)) return undefined;
  return {
    title: "DuckDB",
    version: DUCKDB_VERSION,
    command({ program, writesParquet }, { inputs, output }) {
      mkdirSync(output);
      const query = QUERIES[program](...inputs.map(sqlString));
      const options = writesParquet ? "FORMAT parquet, COMPRESSION snappy" : AS_LINES;
      const copy = `COPY (${query}) TO ${sqlString(join(output, "part-0"))} (${options})`;
      return duckdbCommand(cache, `SET preserve_insertion_order = false; ${copy}`);
    },
  };
}

function revenue(table: string): string {
  return `SELECT address[1:8], sum(revenue) FROM ${table} GROUP BY 1`;
}

/** DuckDB is told each file's dialect and types, so it spends no time on sniffing them. */
function csv(file: string, columns: string): string {
  return `read_csv(${file}, delim = ',', quote = '"', escape = '"', header = true, auto_detect = false, columns = ${typed(columns)})`;
}

function lines(file: string, columns: string): string {
  return `read_csv(${file}, delim = '\t', quote = '', escape = '', header = false, auto_detect = false, columns = ${typed(columns)})`;
}

/** A column is `name:TYPE`, or a bare name for text. */
function typed(columns: string): string {
  return `{${columns.replace(/(\w+)(?::(\w+))?/g, (_, name, type = "VARCHAR") => `'${name}': '${type}',`)}}`;
}
