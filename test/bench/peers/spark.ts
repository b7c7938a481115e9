import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { type Engine, THREADS } from "../engine.ts";
import { isCommon } from "../workloads.ts";
import { classes, defines, findJars, java, SPARK_VERSION } from "./install.ts";

/** What spark-submit would open. Starting the JVM directly saves Spark the time of its launcher. */
const OPENED = ["java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch"];

export function spark(cache: string): Engine | undefined {
  if (!existsSync(classes(cache))) return undefined;
  return {
    title: "Spark",
    version: SPARK_VERSION,
    isJvm: true,
    runs: isCommon,
    command: ({ program }, { inputs, output }) => [
      ...java(cache, findJars(cache, "*")),
      ...OPENED.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
      ...defines({
        "spark.master": `local[${THREADS}]`,
        "spark.default.parallelism": THREADS,
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.shuffle.compress": false,
        "spark.shuffle.spill.compress": false,
        "spark.hadoop.fs.local.block.size": "134217728",
        "spark.local.dir": dirname(output),
        "spark.ui.enabled": false,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
      }),
      "SparkJobs",
      program,
      output,
      ...inputs,
    ],
  };
}
