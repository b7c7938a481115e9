import { GetAccountSettingsCommand, type LambdaClient } from "@aws-sdk/client-lambda";
import { DEFAULT_SETTINGS } from "../../api/settings.ts";

/** How many functions without a reservation, as Fanfold's are, the account may run at once in this region. */
export async function accountConcurrency(lambda: LambdaClient): Promise<number> {
  const { AccountLimit } = await lambda.send(new GetAccountSettingsCommand());
  return AccountLimit!.UnreservedConcurrentExecutions ?? AccountLimit!.ConcurrentExecutions!;
}

export const QUOTA_REMEDY = 'Ask for more of the Lambda quota "Concurrent executions" in Service Quotas.';

export function describeThrottling(allowed: number, wanted: number): { message: string; remedy: string } {
  return {
    message:
      `This account runs ${allowed} Lambda functions at once, and a run may start ${wanted} tasks. ` +
      "The others are throttled and retried, and Step Functions bills each retry.",
    remedy: `${QUOTA_REMEDY} Until then, submit with --max-concurrency ${Math.max(1, allowed)}.`,
  };
}

/** Whoever may not read the account's settings may still submit, and is told nothing. */
export async function concurrencyWarning(
  lambda: LambdaClient,
  wanted: number = DEFAULT_SETTINGS.maxConcurrency,
): Promise<string | undefined> {
  const allowed = await accountConcurrency(lambda).catch(() => undefined);
  if (allowed === undefined || allowed >= wanted) return undefined;
  const { message, remedy } = describeThrottling(allowed, wanted);
  return `${message} ${remedy}`;
}
