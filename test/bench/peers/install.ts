import { join } from "node:path";
import { globSync } from "tinyglobby";
import { projectFile } from "../fanfold.ts";
import { type Command, execute } from "../measure.ts";

export const SPARK_VERSION = "4.1.4";
export const DUCKDB_VERSION = "2.0.1";

/** The pyspark package is only a way to get jars: Spark's, and the two that run Hadoop without a cluster. */
export async function installPeers(cache: string): Promise<void> {
  console.error(`Installing Hadoop, Spark and DuckDB in ${join(cache, "peers")}`);
  await execute("python3", ["-m", "venv", join(cache, "peers")]);
  await execute(python(cache), ["-m", "pip", "install", `pyspark==${SPARK_VERSION}`, `duckdb-cli==${DUCKDB_VERSION}`]);
  const sources = globSync("*.java", { cwd: projectFile("test/bench/peers"), absolute: true });
  await execute("javac", ["-proc:none", "-cp", findJars(cache, "*").join(":"), "-d", classes(cache), ...sources]);
}

export function python(cache: string): string {
  return join(cache, "peers/bin/python");
}

export function classes(cache: string): string {
  return join(cache, "peers/classes");
}

export function findJars(cache: string, pattern: string): string[] {
  return globSync(`peers/lib/*/site-packages/pyspark/jars/${pattern}.jar`, { cwd: cache, absolute: true }).sort();
}

/** The throughput collector, a heap that never has to grow, and no logging below warnings. */
export function java(cache: string, jars: readonly string[]): Command {
  return [
    "java",
    "-XX:+UseParallelGC",
    "-Xms4g",
    "-Xmx4g",
    `-Dlog4j2.configurationFile=${projectFile("test/bench/peers/log4j2.properties")}`,
    "-cp",
    [classes(cache), ...jars].join(":"),
  ];
}

export function defines(settings: Record<string, string | number | boolean>): string[] {
  return Object.entries(settings).map(([name, value]) => `-D${name}=${value}`);
}
