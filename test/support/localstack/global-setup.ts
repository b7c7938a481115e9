import { randomInt } from "node:crypto";
import type { TestProject } from "vitest/node";
import { type Account, bootstrap, deploy } from "./cdk.ts";
import { LocalStackUnavailable } from "./install.ts";
import { type LocalStack, startLocalStack } from "./server.ts";

declare module "vitest" {
  interface ProvidedContext {
    localstack?: Account & { pid?: number };
  }
}

/** One LocalStack for all integration tests, with the stack of `cdk.json` deployed on it. */
export async function setup(project: TestProject) {
  let localstack: LocalStack;
  try {
    localstack = await startLocalStack();
  } catch (error) {
    if (!(error instanceof LocalStackUnavailable) || process.env.FANFOLD_REQUIRE_LOCALSTACK === "1") throw error;
    console.error(`Skipping the integration tests. ${error.message}`);
    return;
  }

  // LocalStack does not update rules or buckets, so each test run deploys to an account of its own.
  const deployed = process.env.LOCALSTACK_ACCOUNT;
  const account = { endpoint: localstack.endpoint, id: deployed ?? String(randomInt(1e11, 1e12)) };
  try {
    if (!deployed) {
      await bootstrap(account);
      await deploy(account);
    }
  } catch (error) {
    await localstack.stop();
    throw error;
  }
  project.provide("localstack", { ...account, pid: localstack.pid });
  return localstack.stop;
}
