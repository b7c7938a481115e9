import { query } from "./duckdb.ts";

export const SAMPLE = "jobs/samples/daily-logs";

/** What the example must give for the logs that a glob names, worked out by DuckDB from the lines themselves. */
export function figuresOfLogs(glob: string) {
  return query(`
    SELECT dt::text AS dt, split_part(line, ' ', 7) AS url, count(*) AS hits,
      count(DISTINCT split_part(line, ' ', 1)) AS visitors
    FROM read_csv('${glob}', columns = {line: VARCHAR}, header = false, delim = '\t', quote = '', hive_partitioning = true)
    GROUP BY ALL ORDER BY ALL`);
}

export function figuresOfTable(folder: string) {
  return query(`SELECT dt::text AS dt, url, hits, visitors FROM '${folder}/*/*.parquet' ORDER BY ALL`);
}
