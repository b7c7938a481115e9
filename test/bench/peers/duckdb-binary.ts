import { globSync } from "tinyglobby";
import { THREADS } from "../engine.ts";
import type { Command } from "../measure.ts";

/** The program itself: the package's own `duckdb` command would start Python first. */
export function findDuckdb(cache: string): string | undefined {
  return globSync("peers/lib/*/site-packages/duckdb_cli/duckdb", { cwd: cache, absolute: true })[0];
}

export function duckdbCommand(cache: string, sql: string): Command {
  const binary = findDuckdb(cache);
  if (!binary) throw new Error("This workload needs DuckDB to write or check its files. See --install.");
  const settings = `SET threads = ${THREADS}; SET autoinstall_known_extensions = false;`;
  return [binary, "-init", "/dev/null", "-bail", "-c", `${settings} ${sql}`];
}

export function sqlString(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** The options of COPY that write what Fanfold's `text()` does. */
export const AS_LINES = "FORMAT csv, DELIMITER '\t', QUOTE '', HEADER false";
