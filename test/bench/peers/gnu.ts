import { spawnSync } from "node:child_process";
import { type Engine, THREADS } from "../engine.ts";
import { type CommonProgram, isCommon } from "../workloads.ts";

const SORT = `sort --parallel=${THREADS} --buffer-size=1G`;

const SCRIPTS: Record<CommonProgram, string> = {
  wordcount: `awk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "\\t" n[w] }' "$1"`,
  sort: `${SORT} "$1"`,
  revenue: `awk -F, 'NR > 1 { sum[substr($1, 1, 8)] += $4 } END { for (p in sum) printf "%s\\t%.2f\\n", p, sum[p] }' "$1"`,
  join: `tail -n +2 "$1" | ${SORT} -st, -k1,1 > users; tail -n +2 "$2" | ${SORT} -st, -k2,2 | join -t, -2 2 -o 0,1.2,2.1,2.3 users - | tr , '\\t'`,
};

export function gnu(): Engine | undefined {
  const version = /GNU coreutils\) (\S+)/.exec(spawnSync("sort", ["--version"], { encoding: "utf8" }).stdout)?.[1];
  if (!version) return undefined;
  return {
    title: "GNU tools",
    version,
    runs: isCommon,
    command: ({ program }, { inputs, output }) => [
      "bash",
      "-c",
      `set -eo pipefail; mkdir "$0"; ${SCRIPTS[program as CommonProgram]} > "$0/part-0"`,
      output,
      ...inputs,
    ],
  };
}
