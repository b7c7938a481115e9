import { readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { messageOf, UsageError } from "../shared/base/errors.ts";
import type { Deployment } from "../shared/drivers/aws/deployment.ts";
import type { ConnectOptions } from "../shared/drivers/aws/stack.ts";
import { ifPresent } from "../shared/store/file/errors.ts";

/** The flags that every command for a deployed stack takes. */
export interface StackFlags extends ConnectOptions {
  readonly json?: boolean;
}

export function withStackOptions(command: Command): Command {
  const stack = new Option("--stack <name>", 'the stack (default: "fanfold:stack" in cdk.json, or Fanfold)');
  return command
    .addOption(stack.env("FANFOLD_STACK"))
    .option("--profile <name>", "an AWS profile")
    .option("--region <name>", "an AWS region");
}

export async function deploymentOf({ stack, profile, region }: StackFlags): Promise<Deployment> {
  // The SDK would otherwise tell every user of Node 20 about its own future, at every command.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const { connect } = await import("../shared/drivers/aws/deployment.ts");
  return connect({ stack: stack ?? projectStack(), profile, region });
}

export async function givenOrNewest(deployment: Deployment, id: string | undefined): Promise<string> {
  const found = id ?? (await deployment.list(1))[0]?.id;
  if (found === undefined) throw new UsageError("The stack has no runs yet. Start one with fanfold submit.");
  return found;
}

function projectStack(): string | undefined {
  const text = ifPresent("cdk.json", () => readFileSync("cdk.json", "utf8"));
  try {
    return JSON.parse(text ?? "{}").context?.["fanfold:stack"];
  } catch (error) {
    throw new UsageError(`cdk.json is not JSON (${messageOf(error)}). Mend it, or name the stack with --stack.`);
  }
}
