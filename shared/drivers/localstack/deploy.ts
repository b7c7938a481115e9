import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import type { Account } from "./account.ts";
import { type App, deployApp, findCdk } from "./cdk.ts";
import { type LocalStack, startLocalStack } from "./server.ts";

export interface DeployedApp {
  readonly account: Account;
  readonly server: LocalStack;
}

/** Starts LocalStack and deploys an app on it. `LOCALSTACK_ACCOUNT` names a deployment to use as it is. */
export async function startWithApp(app: App): Promise<DeployedApp> {
  const { LOCALSTACK_ENDPOINT, LOCALSTACK_ACCOUNT: id, LOCALSTACK_REGION: region } = process.env;
  if (LOCALSTACK_ENDPOINT && id) {
    const server = await startLocalStack(app.project);
    return { account: { endpoint: server.endpoint, id, region }, server };
  }

  if (!app.command && !existsSync(join(app.project, "cdk.json"))) {
    throw new UsageError(
      `There is no cdk.json in ${app.project}. Go to a project's folder, or make one with fanfold init.`,
    );
  }
  findCdk(app.project);
  const server = await startLocalStack(app.project);
  try {
    // LocalStack does not update rules or buckets, so each deployment gets an account of its own.
    const account = await deployApp({ endpoint: server.endpoint, id: String(randomInt(1e11, 1e12)) }, app);
    return { account, server };
  } catch (error) {
    await server.stop();
    throw error;
  }
}
