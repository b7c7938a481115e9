import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { KB } from "../../shared/base/units.ts";

export type Command = readonly [program: string, ...args: string[]];

export interface Usage {
  readonly wallSeconds: number;
  readonly cpuSeconds: number;
  /** The resident set of the largest process, threads included. */
  readonly peakMb: number;
}

export const USAGE_COLUMNS = ["Wall s", "CPU s", "Peak MB"];

export const execute = promisify(execFile);

/** Runs a command under GNU time, with its temporary files in `scratch`. */
export async function measure(command: Command, scratch: string): Promise<Usage> {
  const report = join(scratch, "usage");
  // Extra certificates, which Node would parse at every start, are the machine's and no engine's.
  const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
  const env = { ...inherited, TMPDIR: scratch, LC_ALL: "C", SPARK_LOCAL_IP: "127.0.0.1" };
  const start = performance.now();
  await execute("time", ["--format=%U %S %M", `--output=${report}`, ...command], { cwd: scratch, env });
  const wallSeconds = (performance.now() - start) / 1000;
  const [user, system, peakKb] = (await readFile(report, "utf8")).split(" ").map(Number);
  return { wallSeconds, cpuSeconds: user! + system!, peakMb: peakKb! / KB };
}

/** Gives each run an empty folder. */
export async function medianOf<Figures extends object>(
  runs: number,
  cache: string,
  run: (scratch: string, isLast: boolean) => Promise<Figures>,
): Promise<Figures> {
  const samples: Figures[] = [];
  while (samples.length < runs)
    samples.push(await inScratch(cache, (scratch) => run(scratch, samples.length === runs - 1)));
  return medians(samples);
}

/** The median of each figure, taken apart from the others. */
export function medians<Figures extends object>(samples: readonly Figures[]): Figures {
  const names = Object.keys(samples[0]!) as (keyof Figures)[];
  return Object.fromEntries(names.map((name) => [name, median(samples.map((s) => Number(s[name])))])) as Figures;
}

/** The folder stays if `use` throws, so that a wrong answer can be looked at. */
export async function inScratch<Result>(cache: string, use: (scratch: string) => Promise<Result>): Promise<Result> {
  await mkdir(cache, { recursive: true });
  const scratch = await mkdtemp(join(cache, "scratch-"));
  const result = await use(scratch);
  await rm(scratch, { recursive: true });
  return result;
}

export function usageCells(usage: Usage): string[] {
  return [usage.wallSeconds.toFixed(2), usage.cpuSeconds.toFixed(2), usage.peakMb.toFixed(0)];
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}
