import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { devNull, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

const ROOT = resolve(import.meta.dirname, "../../..");

/** One account of one LocalStack, which takes a twelve-digit access key as the account's id. */
export interface Account {
  readonly endpoint: string;
  readonly id: string;
}

/** Points the SDK and both command lines at LocalStack, and away from any real credentials or endpoint. */
export function awsEnvironment({ endpoint, id }: Account) {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: id,
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
  };
}

/** For this process and all that it starts. */
export function useAccount(account: Account) {
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
  Object.assign(process.env, awsEnvironment(account));
}

/** Runs the real CDK command line against LocalStack. */
export async function cdk(account: Account, args: string[], cwd = ROOT) {
  const assembly = await mkdtemp(join(tmpdir(), "fanfold-cdk-"));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("AWS_"));
  try {
    await promisify(execFile)(join(ROOT, "node_modules/.bin/cdk"), [...args, "--no-notices", "--output", assembly], {
      cwd,
      // The command line remembers accounts by access key in its home.
      env: { ...Object.fromEntries(inherited), ...awsEnvironment(account), CDK_HOME: join(assembly, "home") },
    });
  } finally {
    await rm(assembly, { recursive: true, force: true });
  }
}

export function bootstrap(account: Account) {
  // Away from cdk.json, so that no app is synthesized for it.
  return cdk(account, ["bootstrap", `aws://${account.id}/us-east-1`], tmpdir());
}

/** Deploys the app of `cdk.json`, or the one in the given file. */
export function deploy(account: Account, app?: string) {
  return cdk(account, ["deploy", "--all", "--require-approval", "never", ...(app ? ["--app", `npx tsx ${app}`] : [])]);
}
