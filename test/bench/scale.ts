import { measureChecked, type Options } from "./compare.ts";
import { prepareData } from "./data-cache.ts";
import { records } from "./datasets.ts";
import { benchJob, runCommand } from "./fanfold.ts";
import { USAGE_COLUMNS, usageCells } from "./measure.ts";
import { formatRatio, formatSize, printHeading, printRow } from "./table.ts";
import { WORKLOADS } from "./workloads.ts";

/** Does memory stay flat with ten times the input, and with one key that holds four times the input? */
export async function scale(options: Options): Promise<void> {
  const { cache, size } = options;
  const cases = [
    { title: "Sort", bytes: size, job: "sort", comparison: WORKLOADS.sort },
    { title: "Sort", bytes: 10 * size, job: "sort", comparison: WORKLOADS.sort },
    { title: "One key, 32 MB sort buffer", bytes: 4 * size, job: "one-key", flags: ["--sort-buffer", "32MB"] },
  ].map((each) => ({ ...each, data: prepareData(cache, records, each.bytes) }));

  printHeading("Job", "Input", ...USAGE_COLUMNS, "Wall ÷ first row's", "Peak ÷ first row's");
  let first: { wallSeconds: number; peakMb: number } | undefined;
  for (const { title, bytes, job, comparison = {}, flags = [], data } of cases) {
    const usage = await measureChecked(
      (paths) => runCommand(benchJob(job), paths, ...flags),
      data,
      comparison,
      options,
    );
    first ??= usage;
    const ratios = [usage.wallSeconds / first.wallSeconds, usage.peakMb / first.peakMb].map(formatRatio);
    printRow(title, formatSize(bytes), ...usageCells(usage), ...ratios);
  }
}
