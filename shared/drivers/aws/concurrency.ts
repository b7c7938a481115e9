import { GetAccountSettingsCommand, type LambdaClient } from "@aws-sdk/client-lambda";
import { DEFAULT_SETTINGS } from "../../api/settings.ts";

/** How many functions without a reservation, as Fanfold's are, the account may run at once in this region. */
export async function accountConcurrency(lambda: LambdaClient): Promise<number | undefined> {
  const { AccountLimit } = await lambda.send(new GetAccountSettingsCommand());
  return AccountLimit?.UnreservedConcurrentExecutions ?? AccountLimit?.ConcurrentExecutions;
}

export function describeThrottling(allowed: number, wanted: number): string {
  return (
    `This account runs ${allowed} Lambda functions at once, and a run may start ${wanted} tasks. ` +
    "The others are throttled and retried, and Step Functions bills each retry. " +
    `Pass --max-concurrency ${Math.max(1, allowed)}, or raise Lambda's "Concurrent executions" in Service Quotas.`
  );
}

/** Whoever may not read the account's settings may still submit, and is told nothing. */
export async function concurrencyWarning(
  lambda: LambdaClient,
  wanted: number = DEFAULT_SETTINGS.maxConcurrency,
): Promise<string | undefined> {
  const allowed = await accountConcurrency(lambda).catch(() => undefined);
  return allowed !== undefined && allowed < wanted ? describeThrottling(allowed, wanted) : undefined;
}
