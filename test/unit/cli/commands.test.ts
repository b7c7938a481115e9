import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { filesIn, folderWith } from "../../support/folder.ts";
import { awsEnvironment } from "../../support/localstack/cdk.ts";

const NO_AWS = awsEnvironment({ endpoint: "http://127.0.0.1:1", id: "000000000000" });

test("a local run loads no AWS SDK, and a piped one nothing for terminals", async () => {
  /** V8 lists every script that a thread has loaded. */
  const loadedBy = async (...args: string[]) => {
    const folder = folderWith();
    await runCli(args, undefined, { ...NO_AWS, NODE_V8_COVERAGE: folder });
    const threads = Object.values(filesIn(folder)).map((text) => JSON.parse(text).result as { url: string }[]);
    return threads.flatMap((scripts) => scripts.map(({ url }) => url)).join("\n");
  };
  const local = await loadedBy("run", "wordcount", "jobs/samples/wordcount", "-o", "-");
  for (const bundle of ["dist/cli-main.cjs", "dist/worker-main.cjs"]) {
    expect(local).toContain(bundle);
    expect(readFileSync(bundle, "utf8")).not.toMatch(/^\/\/ node_modules\/(@aws-sdk|@smithy|aws-cdk-lib|log-update)/m);
  }
  expect(local).not.toMatch(/aws-sdk|@smithy|aws-cdk-lib|terminal\.cjs/);
  expect(await loadedBy("list")).toContain("dist/aws-sdk.cjs");
});

test("progress, the job's lines and the summary go to standard error, as plain text", async () => {
  const cwd = folderWith({
    "job.ts": `import { defineJob } from "fanfold";
      export default defineJob({ map(line, emit) { console.log(line); console.error(line); emit(line, 1); } });`,
    "in.txt": "\x1b[2J\n",
  });
  const { stdout, stderr } = await runCli(["run", "job.ts", "in.txt", "-o", "out", "--json"], cwd);
  expect(JSON.parse(stdout)).toMatchObject({ counters: { outputRecords: 1 } });
  expect(stderr).toMatch(/map: 1\/1 tasks.*reduce: 1\/1 tasks.*job succeeded in /s);
  expect(stderr.match(/^\\u001b\[2J$/gm)).toHaveLength(2);
  expect(stderr).not.toContain("\x1b");
});

test("an endpoint that does not answer is told in one line", async () => {
  const { code, stderr } = await runCli(["list"], undefined, NO_AWS);
  expect(code).toBe(2);
  expect(stderr).toMatch(/^error: The stack Fanfold could not be looked up \(.*ECONNREFUSED.*endpoint\.\n$/);
});

test.each([".", "mine.txt"])("init leaves %s alone, since it holds something", async (name) => {
  const cwd = folderWith({ "mine.txt": "mine" });
  expect(await runCli(["init", name], cwd)).toMatchObject({ code: 2 });
  expect(filesIn(cwd)).toEqual({ "mine.txt": "mine" });
});

test("docs/cli.md has every command and flag, and no others", async () => {
  const manual = readFileSync(join(import.meta.dirname, "../../../docs/cli.md"), "utf8");
  const help = (await runCli(["--help"])).stdout;
  const commands = [...help.matchAll(/^ {2}([\w-]+) \[options\]|^ {2}(init) /gm)].map((match) => match[1] ?? match[2]!);
  const documented = [...manual.matchAll(/^\| `fanfold ([\w-]+)/gm)].map((match) => match[1]);
  expect(documented.sort()).toEqual(commands.sort());

  const helps = await Promise.all(commands.map(async (command) => (await runCli([command, "--help"])).stdout));
  const flagsIn = (text: string) => new Set(text.match(/--[a-z][a-z-]+/g));
  expect(flagsIn(manual)).toEqual(flagsIn([help, ...helps].join("\n")));
});
