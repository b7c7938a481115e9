import { statSync } from "node:fs";
import { join } from "node:path";
import { MB } from "../../../shared/base/units.ts";
import type { Comparison } from "../answer.ts";
import { measureChecked, type Options } from "../compare.ts";
import { type Data, prepareData } from "../data-cache.ts";
import { type Dataset, records, words } from "../datasets.ts";
import { type Paths, THREADS } from "../engine.ts";
import { projectFile } from "../fanfold.ts";
import { type Command, execute, inScratch, measure, USAGE_COLUMNS, type Usage, usageCells } from "../measure.ts";
import { defines, java } from "../peers/install.ts";
import { formatRatio, formatSize, printHeading, printRow } from "../table.ts";
import { localProperties, STREAMING_VERSION, streamingJars } from "./hadoop-streaming.ts";

interface Workload extends Comparison {
  readonly title: string;
  readonly dataset: Dataset;
  readonly mapper: string;
  readonly reducer: string;
  /** Whether to measure its processes with no engine around them, too. */
  readonly alone?: true;
}

/** The word count takes so long that each engine runs it once. Hadoop runs the sort once too, unless told otherwise. */
export async function streamingBenchmark(options: Options & { jvmRuns?: number; peers: unknown }): Promise<void> {
  const { cache, size } = options;
  // Where a machine sets this, the scripts would spend their time on a system call for each word.
  delete process.env.PYTHONUNBUFFERED;
  // A launcher such as pyenv's would add its own time to each process.
  const python = (await execute("python3", ["-c", "import sys; print(sys.executable)"])).stdout.trim();
  const script = (name: string): string => `${python} ${projectFile(`jobs/python/${name}`)}`;
  const workloads: Workload[] = [
    { title: "Sort, cat to cat", dataset: records, mapper: "cat", reducer: "cat" },
    { title: "Python word count", dataset: words, mapper: script("map.py"), reducer: script("sum.py"), alone: true },
  ];
  const jars = options.peers ? await streamingJars(cache) : undefined;
  if (options.peers && !jars) console.error("Skipping Hadoop, which is not installed. See --install.");
  console.log(
    `${formatSize(size)}. Hadoop Streaming ${STREAMING_VERSION}, ${(await execute(python, ["-V"])).stdout.trim()}.`,
  );
  printHeading("Workload", "Engine", "Runs", ...USAGE_COLUMNS, "Wall ÷ Fanfold's");

  for (const workload of workloads) {
    const data = prepareData(cache, workload.dataset, size);
    const run = (command: (paths: Paths) => Command, runs: number): Promise<Usage> =>
      measureChecked(command, data, { ...workload, eachPartSorted: true, sortKey }, { ...options, runs });
    const runs = workload.alone ? 1 : options.runs;
    const own = await run((paths) => fanfoldCommand(workload, paths), runs);
    const print = (engine: string, count: number, usage: Usage): void =>
      printRow(
        workload.title,
        engine,
        `${count}`,
        ...usageCells(usage),
        formatRatio(usage.wallSeconds / own.wallSeconds),
      );
    print("Fanfold", runs, own);
    if (workload.alone) print("Its processes alone", 1, await processesAlone(workload, data, cache));
    const jvmRuns = workload.alone ? 1 : (options.jvmRuns ?? 1);
    if (jars) print("Hadoop", jvmRuns, await run((paths) => hadoopCommand(cache, jars, workload, paths), jvmRuns));
  }
}

function sortKey(line: string): string {
  return line.slice(0, line.indexOf("\t"));
}

function flagsOf({ mapper, reducer }: Workload, { inputs, output }: Paths): string[] {
  return [
    "-input",
    ...inputs,
    "-output",
    output,
    "-mapper",
    mapper,
    "-reducer",
    reducer,
    "-numReduceTasks",
    `${THREADS}`,
  ];
}

function fanfoldCommand(workload: Workload, paths: Paths): Command {
  return [
    process.execPath,
    projectFile("dist/cli.cjs"),
    "streaming",
    "--workers",
    `${THREADS}`,
    ...flagsOf(workload, paths),
  ];
}

/** Tuned as the Java jobs are. */
function hadoopCommand(cache: string, jars: readonly string[], workload: Workload, paths: Paths): Command {
  const settings = defines({
    ...localProperties(join(paths.output, "..")),
    "mapreduce.local.map.tasks.maximum": THREADS,
    "mapreduce.local.reduce.tasks.maximum": THREADS,
    "fs.local.block.size": Math.max(MB, Math.ceil(statSync(paths.inputs[0]!).size / THREADS)),
    "mapreduce.task.io.sort.mb": workload.alone ? 16 : 256,
    "mapreduce.task.io.sort.factor": 100,
    "mapreduce.reduce.shuffle.input.buffer.percent": 0.3,
    "mapreduce.reduce.input.buffer.percent": 0.3,
    "io.file.buffer.size": 128 * 1024,
  });
  return [
    ...java(cache, jars),
    "org.apache.hadoop.streaming.HadoopStreaming",
    ...settings,
    ...flagsOf(workload, paths),
  ];
}

/**
 * A mapper on each core, from a file to a file, and then a reducer on each. The cutting before and the sorting between
 * them are off the clock.
 */
function processesAlone({ mapper, reducer }: Workload, data: Data, cache: string): Promise<Usage> {
  return inScratch(cache, async (scratch) => {
    const shell = (script: string): Promise<Usage> => measure(["sh", "-ec", script, "sh", ...data.files], scratch);
    const onEachCore = (command: string, from: string, to: string): Promise<Usage> =>
      shell(
        `for f in ${from}.*; do ${command} <$f >${to}.$f & all="$all $!"; done; for each in $all; do wait $each; done`,
      );
    await shell(`split -n l/${THREADS} "$1" lines.`);
    const maps = await onEachCore(mapper, "lines", "pairs");
    // Counting equal lines and writing them out again in order is many times faster than sorting them all.
    await shell(
      `awk '{ n[$0]++ } END { for (line in n) print line, n[line] }' pairs.* | sort |
       awk '{ for (i = 0; i < $3; i++) print $1 "\\t" $2 }' >all; split -n l/${THREADS} all sorted.`,
    );
    const reduces = await onEachCore(reducer, "sorted", "counts");
    return {
      wallSeconds: maps.wallSeconds + reduces.wallSeconds,
      cpuSeconds: maps.cpuSeconds + reduces.cpuSeconds,
      peakMb: Math.max(maps.peakMb, reduces.peakMb),
    };
  });
}
