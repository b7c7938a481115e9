import { Duration, RemovalPolicy, Validations } from "aws-cdk-lib";
import { Policy, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Architecture, type FunctionOptions, Function as Lambda, Runtime } from "aws-cdk-lib/aws-lambda";
import { LogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { functionCode } from "./code.ts";
import type { ResolvedProps } from "./props.ts";

export type Functions = Readonly<Record<"start" | "coordinate" | "map" | "reduce" | "fail", Lambda>>;

/** The five functions, each with a role of its own that so far may only write its log. */
export function createFunctions(parent: Construct, props: ResolvedProps, deadLetterQueue: IQueue): Functions {
  const scope = new Construct(parent, "Functions");
  // With this flag on in the app, CDK would make a second log group of the same name.
  scope.node.setContext("@aws-cdk/aws-lambda:useCdkManagedLogGroup", false);
  Validations.of(scope).acknowledge({
    id: "AwsSolutions-L1",
    reason: "The runtime is pinned, so that upgrading CDK does not change the Node version under a job.",
  });
  const code = functionCode(props.jobs);

  const create = (name: keyof Functions, options: FunctionOptions): Lambda => {
    const role = new Role(scope, `${name}Role`, { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    const lambda = new Lambda(scope, name, {
      description: `Fanfold ${name}`,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code,
      handler: `${name === "map" || name === "reduce" ? "task" : name}.handler`,
      role,
      ...options,
      environment: { ...options.environment, POWERTOOLS_SERVICE_NAME: name },
    });
    const logs = new LogGroup(scope, `${name}Logs`, {
      logGroupName: logGroupName(lambda),
      retention: RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    // A policy apart: the function waits for its role's default policy, and the log group for the function's name.
    new Policy(scope, `${name}Logging`, {
      roles: [role],
      statements: [
        new PolicyStatement({ actions: ["logs:CreateLogStream", "logs:PutLogEvents"], resources: [logs.logGroupArn] }),
      ],
    });
    return lambda;
  };

  const { memorySize, timeout, ephemeralStorageSize } = props;
  // The coordinator checks a run against the disk of its tasks, so it is told the same.
  const environment = { ...props.environment, FANFOLD_DISK_BYTES: String(ephemeralStorageSize.toBytes()) };
  // The coordinator loads the job too.
  const layers = props.layers && [...props.layers];
  const task = { memorySize, timeout, ephemeralStorageSize, environment, layers };
  const eventHandler = { memorySize: 512, timeout: Duration.minutes(1), deadLetterQueue };
  return {
    start: create("start", eventHandler),
    coordinate: create("coordinate", {
      memorySize: props.coordinatorMemorySize,
      layers,
      timeout: Duration.minutes(15),
      environment: { ...environment, FANFOLD_MAX_CONCURRENCY: String(props.maxConcurrency) },
    }),
    map: create("map", task),
    reduce: create("reduce", task),
    fail: create("fail", eventHandler),
  };
}

export function logGroupName(lambda: Lambda): string {
  return `/aws/lambda/${lambda.functionName}`;
}
