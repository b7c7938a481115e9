import { readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkCommand } from "../../../cli/commands/check.ts";
import { planCommand } from "../../../cli/commands/plan.ts";
import { runCommand } from "../../../cli/commands/run.ts";
import { GB } from "../../../shared/base/units.ts";
import { runCli } from "../../support/cli.ts";
import { folderWith } from "../../support/folder.ts";

const json = async (args: string[], cwd: string) => JSON.parse((await runCli([...args, "--json"], cwd)).stdout);

/** Sparse files of zeros, which a job that read them would refuse. */
function largeInput(sizes: Record<string, number>): string {
  const folder = folderWith(Object.fromEntries(Object.keys(sizes).map((name) => [name, ""])));
  for (const [name, size] of Object.entries(sizes)) truncateSync(join(folder, name), size);
  return folder;
}

test("takes every flag of run, as check takes those that can change a result", () => {
  const flags = (command) => command.options.map((option) => option.flags).sort();
  expect(flags(planCommand())).toEqual([...flags(runCommand()), "--measure"].sort());
  expect(flags(checkCommand()).join(" ")).toMatch(/--max-bad-records .* --param .* --reducers/);
});

test("foretells the tasks of a run, writes nothing, and refuses the output that a run would", async () => {
  const cwd = folderWith({ "in/a": "one two\n".repeat(100), "in/b": "three\n" });
  const args = ["wordcount", "in", "-o", "out", "--split-size", "300", "--reducers", "2"];
  const plan = await json(["plan", ...args], cwd);
  expect(readdirSync(cwd)).toEqual(["in"]);
  const { counters, input } = await json(["run", ...args], cwd);
  expect(plan).toMatchObject({ input, splits: { count: counters.mapTasks }, stages: [{ reducers: 2 }] });
  expect(plan.estimate.waves.map(({ tasks }) => tasks)).toEqual([counters.mapTasks, counters.reduceTasks]);
  expect(await runCli(["plan", ...args], cwd)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--overwrite"),
  });
  expect((await runCli(["plan", ...args, "--overwrite"], cwd)).code).toBe(0);
});

test("shows files, splits, requests, cost and assumptions without reading the input", async () => {
  const cwd = largeInput({ "a.txt": 2 * GB, "b\u001b.gz": GB });
  const { code, stdout } = await runCli(["plan", "wordcount", "."], cwd);
  for (const part of ["2 files, 3 GB", "b\\u001b.gz (1 GB, gzip: one task reads it all)", "33, the largest 1 GB"]) {
    expect(stdout).toContain(part);
  }
  expect(stdout).toMatch(/modelled: about .* and \$[\d.]+\n.*S3 reads.*Total +\$.*Assumptions.*prices of \w+ 20\d\d/s);
  expect(code).toBe(0);
});

test("fewer workers take longer over the same splits, and no combiner costs more", async () => {
  const cwd = largeInput({ "a.txt": 2 * GB });
  const plan = (...flags) => json(["plan", "wordcount", ".", ...flags], cwd);
  const [usual, slow, uncombined] = [await plan(), await plan("--workers", "2"), await plan("--no-combine")];
  expect(slow.splits).toEqual(usual.splits);
  expect(slow.estimate.seconds).toBeGreaterThan(3 * usual.estimate.seconds);
  expect(uncombined.estimate.cost.dollars).toBeGreaterThan(usual.estimate.cost.dollars);
});

test("--measure counts the time that a job waits", async () => {
  const cwd = folderWith({
    "slow.ts":
      "export default { async map(line, emit) { await new Promise((go) => setTimeout(go, 50)); emit(line, 1); } };",
    a: "line\n".repeat(2000),
  });
  const { estimate } = await json(["plan", "slow.ts", "a", "--measure"], cwd);
  expect(estimate.seconds).toBeGreaterThan(0.9 * 2000 * 0.05);
  expect((await json(["plan", "slow.ts", "a"], cwd)).estimate.seconds).toBeLessThan(20);
});

test.each([
  [["wordcount", "missing"], "no input files"],
  [["missing", "a"], "no job missing"],
  [["wordcount", "a", "--split-size", "64M"], "such as 64MB"],
  [["wordcount", "a", "--workers", "0"], "--workers"],
])("plan %j is wrong usage", async (args, message) => {
  const result = await runCli(["plan", ...args], folderWith({ a: "a\n" }));
  expect(result).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});
