import { type CloudFormationClient, DescribeStacksCommand, type Stack } from "@aws-sdk/client-cloudformation";
import type { LambdaClient } from "@aws-sdk/client-lambda";
import { DEFAULT_SETTINGS } from "../../../api/settings.ts";
import { accountConcurrency, describeThrottling, QUOTA_REMEDY } from "../concurrency.ts";
import { isMissingStack, reasonOf } from "../stack.ts";
import type { Finding } from "./finding.ts";

/** The oldest bootstrap template to which CDK 2 deploys. */
const BOOTSTRAP_VERSION = 6;

const BAD_CREDENTIALS =
  /^(CredentialsProviderError|TokenProviderError|InvalidClientTokenId|ExpiredToken|SignatureDoesNotMatch|UnrecognizedClient)/;

/** What CloudFormation said of a stack. With neither field, there is no such stack. */
export interface Lookup {
  readonly stack?: Stack;
  readonly error?: Error;
}

export async function lookUp(client: CloudFormationClient, StackName: string): Promise<Lookup> {
  try {
    return { stack: (await client.send(new DescribeStacksCommand({ StackName }))).Stacks?.[0] };
  } catch (error) {
    return isMissingStack(error) ? {} : { error: error as Error };
  }
}

export async function checkRegion(client: CloudFormationClient): Promise<Finding> {
  try {
    return { check: "region", outcome: "passed", message: `The region is ${await client.config.region()}.` };
  } catch (error) {
    const remedy = "Pass --region, set AWS_REGION, or run aws configure. A region is a name such as us-east-1.";
    return { check: "region", outcome: "failed", message: `No region can be used (${reasonOf(error)}).`, remedy };
  }
}

/** Judged by the first request. AWS denies a request only once it knows who made it. */
export function checkCredentials({ stack, error }: Lookup): Finding {
  const check = "credentials";
  if (!error || error.name.startsWith("AccessDenied")) {
    const account = stack?.StackId?.split(":")[4];
    return {
      check,
      outcome: "passed",
      message: `AWS accepts the credentials${account ? ` of account ${account}` : ""}.`,
    };
  }
  if (BAD_CREDENTIALS.test(error.name)) {
    const remedy = "Sign in with aws sso login or aws configure, and name the profile with --profile or AWS_PROFILE.";
    return {
      check,
      outcome: "failed",
      message: `The credentials are missing, wrong or expired (${reasonOf(error)}).`,
      remedy,
    };
  }
  const remedy = "Check the spelling of the region, your network, and AWS_ENDPOINT_URL if it is set.";
  return { check, outcome: "failed", message: `AWS could not be asked (${reasonOf(error)}).`, remedy };
}

/** A stack that is deployed already shows that the account has some way to deploy, such as a renamed bootstrap stack. */
export function checkBootstrap({ stack, error }: Lookup, isDeployed: boolean): Finding {
  const check = "bootstrap";
  if (error) return unreadable(check, "The bootstrap stack", error, "cloudformation:DescribeStacks");
  const version = Number(stack?.Outputs?.find(({ OutputKey }) => OutputKey === "BootstrapVersion")?.OutputValue ?? 0);
  if (version >= BOOTSTRAP_VERSION) {
    return { check, outcome: "passed", message: `CDK is bootstrapped, at version ${version}.` };
  }
  const message = stack
    ? `The bootstrap stack CDKToolkit is too old or incomplete (version ${version}, ${stack.StackStatus}).`
    : "This account and region have no bootstrap stack CDKToolkit.";
  return { check, outcome: isDeployed ? "warning" : "failed", message, remedy: "Run npx cdk bootstrap." };
}

export async function checkConcurrency(lambda: LambdaClient): Promise<Finding> {
  const check = "concurrency";
  const wanted = DEFAULT_SETTINGS.maxConcurrency;
  let allowed: number;
  try {
    allowed = await accountConcurrency(lambda);
  } catch (error) {
    return unreadable(check, "Lambda's concurrency", error, "lambda:GetAccountSettings");
  }
  if (allowed === 0) {
    return { check, outcome: "failed", message: "This account may run no Lambda function here.", remedy: QUOTA_REMEDY };
  }
  if (allowed < wanted) return { check, outcome: "warning", ...describeThrottling(allowed, wanted) };
  return { check, outcome: "passed", message: `This account runs ${allowed} Lambda functions at once.` };
}

export function checkStack(name: string, { stack, error }: Lookup): Finding {
  const check = "stack";
  if (error) {
    return { ...unreadable(check, `The stack ${name}`, error, "cloudformation:DescribeStacks"), outcome: "failed" };
  }
  if (!stack) {
    const remedy = "Run npx cdk deploy, and then fanfold doctor again to try a run. Name another stack with --stack.";
    return { check, outcome: "skipped", message: `There is no stack ${name} yet.`, remedy };
  }
  const state = `The stack ${name} is in the state ${stack.StackStatus}`;
  if (stack.Outputs?.some(({ OutputKey }) => OutputKey === "StateMachineArn")) {
    return { check, outcome: "passed", message: `${state}.` };
  }
  const remedy = /ROLLBACK|FAILED/.test(stack.StackStatus ?? "")
    ? "Run npx cdk deploy again, and read its first error. If that is about MemorySize, add -c memorySize=512."
    : "Wait for its deployment to end, or name a stack that holds a MapReduce construct.";
  return { check, outcome: "failed", message: `${state}, and has none of Fanfold's outputs.`, remedy };
}

function unreadable(check: Finding["check"], what: string, error: unknown, action: string): Finding {
  const remedy = `Use credentials that allow ${action}.`;
  return { check, outcome: "warning", message: `${what} could not be looked up (${reasonOf(error)}).`, remedy };
}
