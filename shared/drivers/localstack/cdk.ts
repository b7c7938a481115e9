import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { messageOf, RunError, UsageError } from "../../base/errors.ts";
import { MB } from "../../base/units.ts";
import { type Account, awsEnvironment, DEFAULT_REGION } from "./account.ts";

export interface App {
  /** The folder that holds `cdk.json`. */
  readonly project: string;
  /** A command to run in place of the one in `cdk.json`. */
  readonly command?: string;
  /** What `cdk` takes as `-c name=value`. */
  readonly context?: Readonly<Record<string, string>>;
}

interface Artifact {
  readonly type: string;
  /** Such as `aws://unknown-account/unknown-region`. */
  readonly environment?: string;
}

/** The project's own CDK command line. */
export function findCdk(project: string): string {
  try {
    return join(dirname(createRequire(join(project, "package.json")).resolve("aws-cdk/package.json")), "bin/cdk");
  } catch (cause) {
    throw new UsageError(`${project} has no aws-cdk package. Run npm install, or npm install -D aws-cdk.`, {}, cause);
  }
}

/**
 * Deploys every stack of an app, and gives the account that they went to. That is `offered`, unless the app names an
 * account or a region, which LocalStack then plays.
 */
export async function deployApp(offered: Account, app: App, { bootstrap = true } = {}): Promise<Account> {
  const scratch = await mkdtemp(join(tmpdir(), "fanfold-cdk-"));
  const assembly = join(scratch, "assembly");
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("AWS_")));
  const cdk = async (account: Account, cwd: string, ...args: string[]): Promise<void> => {
    // The command line remembers accounts by access key in its home.
    const env = { ...inherited, ...awsEnvironment(account), CDK_HOME: join(scratch, "home") };
    const command = [findCdk(app.project), ...args, "--no-notices"];
    await promisify(execFile)(process.execPath, command, { cwd, env, maxBuffer: 64 * MB }).catch((error) => {
      throw new RunError(`cdk ${args[0]} failed on LocalStack:\n${error.stderr || messageOf(error)}`, {}, error);
    });
  };
  try {
    const context = Object.entries(app.context ?? {}).flatMap((pair) => ["--context", pair.join("=")]);
    const command = app.command ? ["--app", app.command] : [];
    await cdk(offered, app.project, "synth", "--quiet", "--output", assembly, ...command, ...context);
    const account = await accountNamedIn(assembly, offered);
    // Away from cdk.json, so that the app is not synthesized again.
    if (bootstrap) await cdk(account, scratch, "bootstrap", `aws://${account.id}/${account.region}`);
    await cdk(account, scratch, "deploy", "--all", "--app", assembly, "--require-approval", "never");
    return account;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function accountNamedIn(assembly: string, offered: Account): Promise<Account> {
  const { artifacts = {} } = JSON.parse(await readFile(join(assembly, "manifest.json"), "utf8"));
  const stacks = Object.values<Artifact>(artifacts).filter(({ type }) => type === "aws:cloudformation:stack");
  const named = (index: number): string | undefined =>
    stacks.map(({ environment }) => environment?.split("/")[index]).find((name) => !name?.startsWith("unknown-"));
  return { ...offered, id: named(2) ?? offered.id, region: named(3) ?? offered.region ?? DEFAULT_REGION };
}
