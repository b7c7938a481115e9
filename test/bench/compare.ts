import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type Comparison, checkAnswer } from "./answer.ts";
import { type Data, prepareData } from "./data-cache.ts";
import type { Engine, Paths } from "./engine.ts";
import { type Command, execute, measure, medianOf, medians, USAGE_COLUMNS, type Usage, usageCells } from "./measure.ts";
import { AS_LINES, duckdbCommand, sqlString } from "./peers/duckdb-binary.ts";
import { formatRatio, formatSize, printHeading, printRow } from "./table.ts";
import { WORKLOADS, type Workload, type WorkloadName } from "./workloads.ts";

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

/** Runs each workload on each engine. A ratio is the first engine's time over another's. */
export async function compare(engines: readonly Engine[], options: CompareOptions): Promise<void> {
  const data = options.workloads.map((name) => prepareData(options.cache, WORKLOADS[name].dataset, options.size));
  console.log(`${formatSize(options.size)}. ${engines.map(({ title, version }) => `${title} ${version}`).join(", ")}.`);
  printHeading(
    "Workload",
    "Engine",
    "Runs",
    ...USAGE_COLUMNS,
    `${engines[0]!.title}'s wall ÷ this`,
    "Range of the rounds",
  );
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
  if (engine.runs?.(WORKLOADS[name]) === false) return [];
  const runs = (engine.isJvm && options.jvmRuns) || options.runs;
  const plain = { title: engine.title, command: (paths: Paths) => engine.command(WORKLOADS[name], paths) };
  const variant = name === "wordcount" && engine.wordCountVariant;
  return (variant ? [plain, variant] : [plain]).map((program) => ({ ...program, runs, usages: [] }));
}

function cellsOf({ title, runs, usages }: Entrant, baseline: Entrant): string[] {
  const usage = medians(usages);
  const ratio = formatRatio(medians(baseline.usages).wallSeconds / usage.wallSeconds);
  const eachRound = usages.map(({ wallSeconds }, round) => baseline.usages[round]!.wallSeconds / wallSeconds);
  const range = [Math.min(...eachRound), Math.max(...eachRound)].map((each) => each.toFixed(2)).join(" to ");
  return [title, `${runs * usages.length}`, ...usageCells(usage), ratio, range];
}

/** The median of several runs, back to back. The last one's output is checked, off the clock. */
export function measureChecked(
  command: (paths: Paths) => Command,
  data: Data,
  comparison: Comparison & Pick<Workload, "writesParquet">,
  { cache, runs }: Options,
): Promise<Usage> {
  return medianOf(runs, cache, async (scratch, isLast) => {
    const output = join(scratch, "output");
    // Every run finds its input in the page cache, whichever engine ran before it.
    await execute("cksum", data.files);
    const usage = await measure(command({ inputs: data.files, output }), scratch);
    if (!isLast) return usage;
    await checkAnswer(comparison.writesParquet ? await asLines(output, cache) : output, data.expected, comparison);
    return usage;
  });
}

/** Has DuckDB write the rows of a folder of Parquet parts as lines, in a folder beside it. */
async function asLines(output: string, cache: string): Promise<string> {
  const folder = `${output}-lines`;
  await mkdir(folder);
  const rows = `FROM read_parquet(${sqlString(join(output, "part-*"))})`;
  const [program, ...args] = duckdbCommand(
    cache,
    `COPY (${rows}) TO ${sqlString(join(folder, "part-0"))} (${AS_LINES})`,
  );
  await execute(program, args);
  return folder;
}
