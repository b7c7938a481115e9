import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { figuresOfLogs, figuresOfTable, SAMPLE } from "../../support/daily-logs.ts";
import { folderWith } from "../../support/folder.ts";

test("daily-logs adds days to a table at the same time, and a repeated day replaces only itself", async () => {
  const cwd = folderWith();
  cpSync(SAMPLE, join(cwd, "logs"), { recursive: true });
  const add = async (days: string) => {
    const result = await runCli(
      ["run", "daily-logs", `logs/dt=${days}/*`, "-o", "table", "--overwrite-partitions", "--json"],
      cwd,
    );
    expect(result.code, result.stderr).toBe(0);
    return { ...JSON.parse(result.stdout), printed: result.stderr };
  };
  const [january] = await Promise.all([add("2026-01-*"), add("2026-02-01")]);
  expect(await figuresOfTable(`${cwd}/table`)).toEqual(await figuresOfLogs(`${SAMPLE}/*/*.gz`));

  const untouched = () => statSync(join(cwd, "table", january.files[0].name)).ino;
  const before = untouched();
  cpSync(join(cwd, "logs/dt=2026-01-30/access.log.gz"), join(cwd, "logs/dt=2026-02-01/late.log.gz"));
  expect((await add("2026-02-01")).printed).toMatch(/Replaced +1 earlier part; written anew: dt=2026-02-01\n/);
  const figures = await figuresOfTable(`${cwd}/table`);
  expect(figures).toEqual(await figuresOfLogs(`${cwd}/logs/*/*.gz`));
  expect(figures.reduce((hits, row) => hits + row.hits, 0n)).toBe(160n);
  expect(untouched()).toBe(before);

  await runCli(["report", `table/_runs/${january.run}.json`, "-o", "report.html"], cwd);
  expect(readFileSync(join(cwd, "report.html"), "utf8")).toContain(january.run);
});
