import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { MB } from "../../../shared/base/units.ts";
import { type Engine, type Paths, THREADS } from "../engine.ts";
import type { Command } from "../measure.ts";
import { isCommon } from "../workloads.ts";
import { classes, defines, findJars, java } from "./install.ts";

/** Word count's combiner shrinks each spill, and small spills sort within the CPU's cache. The rest spill once. */
const SORT_BUFFER_MB: Record<string, number> = { wordcount: 16 };
const ONE_SPILL_MB = 256;

export function hadoop(cache: string): Engine | undefined {
  if (!existsSync(classes(cache))) return undefined;
  const jars = findJars(cache, "{hadoop-client-*,slf4j-api-*,log4j-{api,core,slf4j2,1.2}-*,jcl-over-slf4j-*}");

  function command(program: string, { inputs, output }: Paths): Command {
    const bytes = inputs.reduce((total, input) => total + statSync(input).size, 0);
    const isTiny = bytes < MB;
    const settings = defines({
      "mapreduce.local.map.tasks.maximum": THREADS,
      "mapreduce.local.reduce.tasks.maximum": THREADS,
      "mapreduce.job.reduces": isTiny ? 1 : THREADS,
      "fs.local.block.size": Math.max(MB, Math.ceil(bytes / THREADS)),
      "mapreduce.task.io.sort.mb": isTiny ? 1 : (SORT_BUFFER_MB[program] ?? ONE_SPILL_MB),
      "mapreduce.task.io.sort.factor": 100,
      "mapreduce.reduce.shuffle.input.buffer.percent": 0.3,
      "mapreduce.reduce.input.buffer.percent": 0.3,
      "io.file.buffer.size": 128 * 1024,
      // By default the client looks only every five seconds whether the job has ended.
      "mapreduce.client.completion.pollinterval": 20,
      "hadoop.tmp.dir": dirname(output),
      "mapreduce.jobtracker.staging.root.dir": dirname(output),
    });
    return [...java(cache, jars), "HadoopJobs", ...settings, program, output, ...inputs];
  }

  return {
    title: "Hadoop",
    version: /hadoop-client-api-([\d.]+)\.jar/.exec(jars.join())![1]!,
    isJvm: true,
    runs: isCommon,
    command: ({ program }, paths) => command(program, paths),
    wordCountVariant: { title: "Hadoop, in-mapper HashMap", command: (paths) => command("wordcount-hashmap", paths) },
  };
}
