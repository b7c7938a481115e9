import { execFile } from "node:child_process";
import { randomInt } from "node:crypto";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { LocalStackUnavailable } from "../../shared/drivers/localstack/install.ts";
import { startLocalStack } from "../../shared/drivers/localstack/server.ts";
import { filesIn, folderWith } from "../support/folder.ts";
import { awsEnvironment } from "../support/localstack/cdk.ts";

const ROOT = resolve(import.meta.dirname, "../..");
const scratch = mkdtempSync(join(tmpdir(), "fanfold-install-"));
const repository = join(scratch, "repository");
const tarball = join(scratch, `fanfold-${manifest.version}.tgz`);

/** A user's shell: nothing of this checkout on the path, and no way to AWS. */
const ENVIRONMENT = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(AWS_|FANFOLD_|VITEST|NODE_PATH)/.test(name)),
  ),
  ...awsEnvironment({ endpoint: "http://127.0.0.1:1", id: "000000000000" }),
  PATH: process.env
    .PATH!.split(":")
    .filter((folder) => !folder.startsWith(join(ROOT, "node_modules")))
    .join(":"),
  CDK_HOME: join(scratch, "cdk"),
  npm_config_local_prefix: undefined,
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
  npm_config_prefer_offline: "true",
  // So that npx never fetches a stranger's package in place of one that failed to install.
  npm_config_yes: "false",
};

function shellIn(cwd: string, env = {}) {
  return async (command: string, ...args: string[]) => {
    const running = promisify(execFile)(command, args, { cwd, env: { ...ENVIRONMENT, ...env } });
    const { stdout } = await running.catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
    return stdout;
  };
}

const tested = (...names: (keyof typeof manifest.devDependencies)[]) =>
  names.map((name) => `${name}@${manifest.devDependencies[name]}`);

beforeAll(async () => {
  await shellIn(ROOT)("npm", "pack", "--pack-destination", scratch);
  // A repository of the working tree, so that what is not yet committed is tested too.
  const names = await shellIn(ROOT)("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const name of names.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, name), join(repository, name));
  }
  const git = (...args: string[]) => shellIn(repository)("git", "-c", "user.name=test", "-c", "user.email=", ...args);
  await git("init");
  await git("add", ".");
  await git("commit", "--quiet", "--no-gpg-sign", "-m", "The working tree");
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test.each([
  ["a tarball", tarball],
  ["a git URL", `git+file://${repository}`],
])("installed from %s, it runs a job, has types and synthesizes", async (_, source) => {
  const folder = folderWith({ "package.json": '{ "type": "module" }', "in.txt": "one\ntwo\nthree\n" });
  cpSync(join(import.meta.dirname, "app"), folder, { recursive: true });
  const shell = shellIn(folder);

  await shell("npm", "install", source);
  expect(existsSync(join(folder, "node_modules/aws-cdk-lib"))).toBe(false);
  expect(await shell("npx", "fanfold", "run", "lengths.ts", "in.txt", "-o", "-")).toBe("3\t2\n5\t1\n");
  expect(await shell("npx", "fanfold", "run", "wordcount", "in.txt", "-o", "-")).toBe("one\t1\nthree\t1\ntwo\t1\n");

  await shell("npm", "install", ...tested("aws-cdk-lib", "constructs", "typescript", "tsx", "@types/node"));
  await shell("npx", "tsc");
  expect(JSON.parse(await shell("npx", "tsx", "program.ts"))).toEqual({ outputRecords: 2, text: "2\t1\n" });
  await shell("npx", "tsx", "stack.ts");
  const assembly = filesIn(join(folder, "cdk.out"));
  expect(assembly["Mine.template.json"]).toContain("AWS::StepFunctions::StateMachine");
  expect(Object.keys(assembly)).toContainEqual(expect.stringMatching(/^asset\.\w+\/jobs\/lengths\.cjs$/));
});

test("init makes a project whose test passes, and whose stack deploys and runs its job", async ({ skip }) => {
  const parent = folderWith({ "tool/package.json": "{}" });
  await shellIn(join(parent, "tool"))("npm", "install", tarball);
  await shellIn(parent)("tool/node_modules/.bin/fanfold", "init", "My Jobs");
  // The project must not lean on the copy that made it.
  rmSync(join(parent, "tool"), { recursive: true });

  const project = join(parent, "My Jobs");
  await shellIn(project)("npm", "install");
  expect(await shellIn(project)("npm", "test")).toMatch(/1 passed/);
  const counted = await shellIn(project)("npm", "start", "--silent");
  expect(counted).toContain("\nreduce\t5\n");

  const localstack = await startLocalStack().catch((error) => {
    if (!(error instanceof LocalStackUnavailable) || process.env.FANFOLD_REQUIRE_LOCALSTACK === "1") throw error;
    return skip(error.message);
  });
  onTestFinished(localstack.stop);
  const account = { endpoint: localstack.endpoint, id: String(randomInt(1e11, 1e12)) };
  const shell = shellIn(project, awsEnvironment(account));
  await shell("npx", "cdk", "bootstrap", "--no-notices");
  await shell("npx", "cdk", "deploy", "--no-notices", "--require-approval", "never");
  await shell("npx", "fanfold", "submit", "wordcount", "samples", "--wait");
  await shell("npx", "fanfold", "fetch", "-o", "result");
  expect(filesIn(join(project, "result"))["part-r-00000"]).toBe(counted);
});
