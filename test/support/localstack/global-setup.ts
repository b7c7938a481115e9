import type { TestProject } from "vitest/node";
import { startWithApp } from "../../../shared/drivers/localstack/deploy.ts";
import { LocalStackUnavailable } from "../../../shared/drivers/localstack/install.ts";
import { type Account, ROOT } from "./cdk.ts";

declare module "vitest" {
  interface ProvidedContext {
    localstack?: Account & { pid?: number };
  }
}

/** One LocalStack for all integration tests, with the stack of `cdk.json` deployed on it. */
export async function setup(project: TestProject) {
  try {
    const { account, server } = await startWithApp({ project: ROOT });
    project.provide("localstack", { ...account, pid: server.pid });
    return server.stop;
  } catch (error) {
    if (!(error instanceof LocalStackUnavailable) || process.env.FANFOLD_REQUIRE_LOCALSTACK === "1") throw error;
    console.error(`Skipping the integration tests. ${error.message}`);
  }
}
