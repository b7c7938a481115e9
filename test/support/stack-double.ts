import { createServer, type IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { awsEnvironment } from "./localstack/cdk.ts";
import { listen } from "./s3-double.ts";
import { type Reply, S3Model, tags, xml } from "./s3-model.ts";

const MACHINE = "arn:aws:states:us-east-1:000000000000:stateMachine:Jobs";

export interface Execution {
  status: "RUNNING" | "SUCCEEDED" | "FAILED" | "ABORTED";
  cause?: string;
}

export type StackDouble = Awaited<ReturnType<typeof startStackDouble>>;

/**
 * A deployed stack as a client sees it, on a loopback port: its outputs, the buckets `input`, `work` and `output`, its
 * executions and one log group. It runs nothing, so an execution stays as a test sets it.
 */
export async function startStackDouble(jobs: string[]) {
  const model = new S3Model();
  /** By name, oldest first. */
  const executions = new Map<string, Execution>();
  const logLines: object[] = [];
  const started: Execution = { status: "RUNNING" };
  const account = { concurrency: 1000 };
  const outputs = {
    ...{ InputBucket: "input", WorkBucket: "work", OutputBucket: "output" },
    ...{ Jobs: jobs.join(), LogGroups: "logs", StateMachineArn: MACHINE },
  };

  const actions = {
    DescribeExecution: ({ executionArn }) =>
      executions.get(nameIn(executionArn)) ?? { __type: "ExecutionDoesNotExist" },
    ListExecutions: () => ({ executions: [...executions].reverse().map(([name, { status }]) => ({ name, status })) }),
    StartExecution: ({ name }) =>
      executions.has(name) ? { __type: "ExecutionAlreadyExists" } : void executions.set(name, { ...started }),
    StopExecution: ({ executionArn }) => void executions.set(nameIn(executionArn), { status: "ABORTED" }),
    FilterLogEvents: () => ({
      events: logLines.map((line, index) => ({ eventId: `${index}`, timestamp: index, message: JSON.stringify(line) })),
    }),
  };

  function answer(request: IncomingMessage, body: Buffer): Reply {
    const action = request.headers["x-amz-target"]?.toString().split(".")[1];
    if (action) {
      const result = actions[action](JSON.parse(body.toString())) ?? {};
      return { status: result.__type ? 400 : 200, headers: {}, body: Buffer.from(JSON.stringify(result)) };
    }
    const { pathname, searchParams } = new URL(request.url!, "http://127.0.0.1");
    if (pathname.includes("/account-settings")) {
      const AccountLimit = { UnreservedConcurrentExecutions: account.concurrency };
      return { status: 200, headers: {}, body: Buffer.from(JSON.stringify({ AccountLimit })) };
    }
    if (pathname === "/") {
      const all = Object.entries(outputs).map(([OutputKey, OutputValue]) => tags({ OutputKey, OutputValue }));
      const stack = `<Outputs><member>${all.join("</member><member>")}</member></Outputs>`;
      const result = `<DescribeStacksResult><Stacks><member>${stack}</member></Stacks></DescribeStacksResult>`;
      return xml("DescribeStacksResponse", result);
    }
    if (searchParams.has("delimiter")) return subfolders(model, `${pathname.split("/")[1]}/`, searchParams);
    return model.answer(request, body);
  }

  const server = await listen(
    createServer(async (request, response) => {
      const { status, headers, body } = answer(request, await buffer(request).catch(() => Buffer.of()));
      // Under a fake clock the SDK would take the real date for clock skew, and retry every error.
      response.sendDate = false;
      response.writeHead(status, { "content-length": body.length, ...headers }).end(body);
    }),
  );
  const environment = awsEnvironment({ endpoint: server.endpoint, id: "000000000000" });
  /** A call to S3 without the trip through HTTP. */
  const call = (method: string, name: string, query = "", body: Buffer = Buffer.of(), headers = {}) =>
    model.answer({ method, url: `/${encodeURIComponent(name)}?${query}`, headers } as IncomingMessage, body);
  return { ...server, environment, model, call, executions, started, logLines, account };
}

function nameIn(executionArn: string): string {
  return executionArn.split(":").at(-1)!;
}

function subfolders(model: S3Model, bucket: string, query: URLSearchParams): Reply {
  const prefix = query.get("prefix") ?? "";
  const folders = [...model.objects.keys()]
    .filter((name) => name.startsWith(bucket + prefix) && name > bucket + (query.get("start-after") ?? ""))
    .map((name) => name.slice(bucket.length, name.indexOf("/", bucket.length + prefix.length) + 1))
    .filter(Boolean);
  const listed = [...new Set(folders)].sort().map((Prefix) => `<CommonPrefixes>${tags({ Prefix })}</CommonPrefixes>`);
  return xml("ListBucketResult", listed.join(""));
}
