import { resolve } from "node:path";
import { MB } from "../shared/base/units.ts";
import { validate, wholeNumber } from "../shared/base/validate.ts";
import { checkOutputSettings, inspectOutput } from "../shared/coordinator/output/inspect-output.ts";
import { codecByName } from "../shared/formats/compression/codecs.ts";
import type { StagePlan } from "../shared/ledger/plan.ts";
import { parseRequest } from "../shared/ledger/request.ts";
import { RunLedger } from "../shared/ledger/run-ledger.ts";
import type { InputFile } from "../shared/ledger/split.ts";
import { ASSUMPTIONS, type Assumptions, type Estimate, estimate } from "../shared/planner/cost/estimate.ts";
import { PRICES, PRICES_BASIS } from "../shared/planner/cost/prices.ts";
import { layOut, type RunLayout } from "../shared/planner/layout.ts";
import { splitBytes, totalSize } from "../shared/planner/splits.ts";
import { AnyStore } from "../shared/store/any-store.ts";
import { isLocalFile } from "../shared/store/store.ts";
import { billRows } from "./bill.ts";
import { count, dollars, duration, percent, size } from "./figures.ts";
import { paramsAndSettings, type RunFlags } from "./run-options.ts";
import { print, printable, printJson, table } from "./terminal.ts";
import { withJob } from "./with-job.ts";

export interface PlanFlags extends RunFlags {
  readonly output?: string;
  readonly workers?: number;
  readonly json?: boolean;
}

interface Files {
  readonly files: number;
  readonly bytes: number;
  readonly largest: readonly { readonly path: string; readonly bytes: number }[];
}

/** What `--json` prints. */
interface ShownPlan {
  readonly job: string;
  readonly input: Files;
  readonly side: Files;
  /** Of the first stage, in bytes. */
  readonly splits: { readonly count: number; readonly size: number; readonly largest: number };
  readonly stages: readonly StagePlan[];
  readonly estimate: Estimate;
  readonly assumptions: Assumptions & { readonly tasksAtOnce: number };
  readonly prices: typeof PRICES & { readonly basis: string };
}

const SHOWN_FILES = 3;

export async function printPlan(name: string, inputs: string[], flags: PlanFlags): Promise<void> {
  const request = parseRequest({ job: name, inputs, output: flags.output ?? "-", ...paramsAndSettings(flags) });
  if (flags.workers !== undefined) validate(wholeNumber(1, 10_000), flags.workers, "--workers");
  const store = new AnyStore();
  const layout = await withJob(name, ({ job }) => {
    checkOutputSettings(request, job.output);
    return layOut(store, job, request);
  });
  if (request.output !== "-") {
    const output = isLocalFile(request.output) ? resolve(request.output) : request.output;
    await inspectOutput(new RunLedger(store, "plan"), { ...request, output }, [...layout.files, ...layout.side]);
  }
  const plan = shownPlan(name, layout, flags.workers);
  if (flags.json) printJson(plan);
  else print(formatPlan(plan));
}

function shownPlan(job: string, layout: RunLayout, workers: number | undefined): ShownPlan {
  // As in a run, the workers change how long it takes but not how the input is split.
  const paced = layout.stages.map((stage) => ({
    ...stage,
    settings: { ...stage.settings, maxConcurrency: workers ?? stage.settings.maxConcurrency },
  }));
  const largest = Math.max(0, ...layout.splits.map(splitBytes));
  return {
    job,
    input: filesOf(layout.files),
    side: filesOf(layout.side),
    splits: { count: layout.splits.length, size: layout.splitSize, largest },
    stages: layout.stages,
    estimate: estimate({ ...layout, stages: paced }),
    assumptions: { ...ASSUMPTIONS, tasksAtOnce: Math.max(...paced.map(({ settings }) => settings.maxConcurrency)) },
    prices: { basis: PRICES_BASIS, ...PRICES },
  };
}

function filesOf(files: readonly InputFile[]): Files {
  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, SHOWN_FILES);
  return {
    files: files.length,
    bytes: totalSize(files),
    largest: largest.map(({ path, size }) => ({ path, bytes: size })),
  };
}

function formatPlan({ job, input, side, splits, stages, estimate, assumptions }: ShownPlan): string {
  const fileRows = (label: string, { files, bytes, largest }: Files): string[][] => [
    [label, `${count(files, "file")}, ${size(bytes)}`],
    ...largest.map(({ path, bytes }) => {
      const codec = codecByName(path);
      const uncut = codec && bytes > splits.size ? `, ${codec.name}: one task reads it all` : "";
      return ["", `  ${path} (${size(bytes)}${uncut})`];
    }),
    ...(files > largest.length ? [["", `  and ${count(files - largest.length)} more, none larger`]] : []),
  ];
  const layout = [
    ...fileRows("Input", input),
    ...(side.files > 0 ? fileRows("Side input", side) : []),
    ["Splits", `${count(splits.count)}, the largest ${size(splits.largest)}, at a split size of ${size(splits.size)}`],
    ["Reducers", stages.map(({ reducers }) => (reducers === 0 ? "none (map-only)" : count(reducers))).join(", then ")],
  ];
  const waves = estimate.waves.map(({ stage, phase, tasks, seconds, usage }) => [
    stages.length > 1 ? `${phase} ${stage + 1}` : phase,
    count(tasks),
    duration(seconds),
    count(usage.reads),
    count(usage.writes),
  ]);
  return [
    `Plan for ${printable(job)}\n${indented(layout)}`,
    `On AWS, modelled: about ${duration(estimate.seconds)} and ${dollars(estimate.cost.dollars)}\n` +
      indented([["Phase", "Tasks", "Time", "S3 reads", "S3 writes"], ...waves]),
    `Cost, the coordinator included\n${indented(billRows(estimate.usage))}`,
    `Assumptions\n${indented(assumptionRows(assumptions, stages))}`,
  ].join("\n\n");
}

function assumptionRows(assumed: ShownPlan["assumptions"], stages: readonly StagePlan[]): string[][] {
  const rate = (bytes: number): string => `${Math.round(bytes / MB)} MB/s`;
  const combined = stages.some(({ combines, settings }) => combines && settings.combine);
  const share = combined ? `, or ${percent(assumed.combinedShare, 1)} of it with a combiner` : "";
  return [
    ["Tasks", `${count(assumed.tasksAtOnce)} at once, ${count(assumed.memoryMb)} MB each, no retries`],
    ["Starting", `${assumed.startSeconds} s a task, ${assumed.dispatchesPerSecond} tasks a second`],
    ["Job code", `${rate(assumed.cpuBytesPerSecond)} a task`],
    ["S3", `${rate(assumed.networkBytesPerSecond)} a task, ${1000 * assumed.requestSeconds} ms a request`],
    ["Output", `as large as a stage's input${share}`],
    ["Prices", `${PRICES_BASIS}; no free tier, storage or logs`],
  ];
}

function indented(rows: readonly string[][]): string {
  return table(rows).replace(/^/gm, "  ");
}
