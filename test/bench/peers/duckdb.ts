import { existsSync } from "node:fs";
import { type Engine, THREADS } from "../engine.ts";
import type { Program } from "../workloads.ts";
import { DUCKDB_VERSION, python } from "./install.ts";

const QUERIES: Record<Program, string> = {
  wordcount: `
    SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM ${table(1, "\t", "line")})
    GROUP BY word`,
  sort: `SELECT * FROM ${table(1, "\t", "key payload")} ORDER BY key`,
  revenue: `
    SELECT address[1:8], sum(revenue)
    FROM ${table(1, ",", "address url day revenue:DOUBLE agent country language word duration")} GROUP BY 1`,
  join: `
    SELECT id, name, number, amount
    FROM ${table(1, ",", "id name country")} users JOIN ${table(2, ",", "number id amount")} orders USING (id)`,
};

const SCRIPT = `
import duckdb, os, sys
query, output, *inputs = sys.argv[1:]
os.mkdir(output)
os.chdir(output)
config = {"threads": ${THREADS}, "preserve_insertion_order": False, "autoinstall_known_extensions": False}
duckdb.connect(config=config).execute(f"COPY ({query}) TO 'part-0' (DELIMITER '\\t', QUOTE '', HEADER false)", inputs)
`;

export function duckdb(cache: string): Engine | undefined {
  if (!existsSync(python(cache))) return undefined;
  return {
    title: "DuckDB",
    version: DUCKDB_VERSION,
    command: ({ program }, { inputs, output }) => [python(cache), "-c", SCRIPT, QUERIES[program], output, ...inputs],
  };
}

/** Reads input number `input`, sniffing nothing. A column is `name:TYPE`, or a bare name for text. */
function table(input: number, delimiter: string, columns: string): string {
  const types = columns.replace(/(\w+)(?::(\w+))?/g, (_, name, type = "VARCHAR") => `'${name}': '${type}',`);
  const dialect = `delim = '${delimiter}', quote = '', escape = '', header = false, auto_detect = false`;
  return `read_csv($${input}, ${dialect}, columns = {${types}})`;
}
