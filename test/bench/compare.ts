import { join } from "node:path";
import { type Comparison, checkAnswer } from "./answer.ts";
import { type Data, prepareData } from "./data-cache.ts";
import type { Engine, Paths } from "./engine.ts";
import { type Command, execute, measure, medianOf, USAGE_COLUMNS, type Usage, usageCells } from "./measure.ts";
import { formatRatio, formatSize, printHeading, printRow } from "./table.ts";
import { WORKLOADS, type WorkloadName } from "./workloads.ts";

export interface Options {
  readonly cache: string;
  readonly size: number;
  readonly runs: number;
}

export interface CompareOptions extends Options {
  readonly workloads: readonly WorkloadName[];
  readonly jvmRuns?: number;
}

/** Runs each workload on each engine. Ratios are to the first engine. */
export async function compare(engines: readonly Engine[], options: CompareOptions): Promise<void> {
  const data = options.workloads.map((name) => prepareData(options.cache, WORKLOADS[name].dataset, options.size));
  console.log(`${formatSize(options.size)}. ${engines.map(({ title, version }) => `${title} ${version}`).join(", ")}.`);
  printHeading("Workload", "Engine", "Runs", ...USAGE_COLUMNS, `Wall ÷ ${engines[0]!.title}'s`);
  for (const [index, name] of options.workloads.entries()) {
    const workload = WORKLOADS[name];
    let baseline: Usage | undefined;
    for (const engine of engines) {
      const runs = (engine.isJvm && options.jvmRuns) || options.runs;
      const plain = { title: engine.title, command: (paths: Paths) => engine.command(workload, paths) };
      const variant = name === "wordcount" && engine.wordCountVariant;
      for (const { title, command } of variant ? [plain, variant] : [plain]) {
        const usage = await measureChecked(command, data[index]!, workload, { ...options, runs });
        baseline ??= usage;
        const ratio = formatRatio(usage.wallSeconds / baseline.wallSeconds);
        printRow(workload.title, title, `${runs}`, ...usageCells(usage), ratio);
      }
    }
  }
}

/** The median of several runs, back to back. The last one's output is checked, off the clock. */
export function measureChecked(
  command: (paths: Paths) => Command,
  data: Data,
  comparison: Comparison,
  { cache, runs }: Options,
): Promise<Usage> {
  return medianOf(runs, cache, async (scratch, isLast) => {
    const output = join(scratch, "output");
    // Every run finds its input in the page cache, whichever engine ran before it.
    await execute("cksum", data.files);
    const usage = await measure(command({ inputs: data.files, output }), scratch);
    if (isLast) await checkAnswer(output, data.expected, comparison);
    return usage;
  });
}
