import { resolve } from "node:path";
import { type Account, awsEnvironment } from "../../../shared/drivers/localstack/account.ts";
import { deployApp } from "../../../shared/drivers/localstack/cdk.ts";

export { type Account, awsEnvironment };

export const ROOT = resolve(import.meta.dirname, "../../..");

/** For this process and all that it starts. */
export function useAccount(account: Account) {
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
  Object.assign(process.env, awsEnvironment(account));
}

/** Deploys the app in the given file, to an account that has been bootstrapped. */
export function deploy(account: Account, app: string) {
  return deployApp(account, { project: ROOT, command: `npx tsx ${app}` }, { bootstrap: false });
}
