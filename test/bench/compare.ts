import { join } from "node:path";
import { type Comparison, checkAnswer } from "./answer.ts";
import { type Data, prepareData } from "./data-cache.ts";
import type { Engine, Paths } from "./engine.ts";
import { type Command, execute, measure, medianOf, medians, USAGE_COLUMNS, type Usage, usageCells } from "./measure.ts";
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
  readonly rounds: number;
}

/** An engine's program for one workload, and what it took in each round so far. */
interface Entrant {
  readonly title: string;
  readonly command: (paths: Paths) => Command;
  readonly runs: number;
  readonly usages: Usage[];
}

/** Runs each workload on each engine. Ratios are to the first engine. */
export async function compare(engines: readonly Engine[], options: CompareOptions): Promise<void> {
  const data = options.workloads.map((name) => prepareData(options.cache, WORKLOADS[name].dataset, options.size));
  console.log(`${formatSize(options.size)}. ${engines.map(({ title, version }) => `${title} ${version}`).join(", ")}.`);
  printHeading("Workload", "Engine", "Runs", ...USAGE_COLUMNS, `Wall ÷ ${engines[0]!.title}'s`, "In each round");
  for (const [index, name] of options.workloads.entries()) {
    const workload = WORKLOADS[name];
    const entrants = engines.flatMap((engine) => entrantsOf(engine, name, options));
    // The engines take turns, so that a slow minute of the machine cannot decide a ratio.
    for (let round = 0; round < options.rounds; round++) {
      for (const { command, runs, usages } of entrants) {
        usages.push(await measureChecked(command, data[index]!, workload, { ...options, runs }));
      }
    }
    for (const entrant of entrants) printRow(workload.title, ...cellsOf(entrant, entrants[0]!));
  }
}

function entrantsOf(engine: Engine, name: WorkloadName, options: CompareOptions): Entrant[] {
  const runs = (engine.isJvm && options.jvmRuns) || options.runs;
  const plain = { title: engine.title, command: (paths: Paths) => engine.command(WORKLOADS[name], paths) };
  const variant = name === "wordcount" && engine.wordCountVariant;
  return (variant ? [plain, variant] : [plain]).map((program) => ({ ...program, runs, usages: [] }));
}

function cellsOf({ title, runs, usages }: Entrant, baseline: Entrant): string[] {
  const usage = medians(usages);
  const ratio = formatRatio(usage.wallSeconds / medians(baseline.usages).wallSeconds);
  const eachRound = usages.map(({ wallSeconds }, round) => wallSeconds / baseline.usages[round]!.wallSeconds);
  return [title, `${runs * usages.length}`, ...usageCells(usage), ratio, eachRound.map((r) => r.toFixed(2)).join(", ")];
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
