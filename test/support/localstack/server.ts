import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installLocalStack } from "./install.ts";
import { until } from "./until.ts";

const SERVICES = "s3,stepfunctions,lambda,events,cloudformation,iam,sts,ssm,logs,sqs,sns,cloudwatch,kms";

export interface LocalStack {
  readonly endpoint: string;
  /** Absent for a LocalStack that someone else started. */
  readonly pid?: number;
  stop(): Promise<void>;
}

/** The LocalStack at `LOCALSTACK_ENDPOINT`, or else a new one on loopback. */
export async function startLocalStack(): Promise<LocalStack> {
  const given = process.env.LOCALSTACK_ENDPOINT;
  if (given) {
    if (!(await health(given))) throw new Error(`No LocalStack answers at LOCALSTACK_ENDPOINT, ${given}.`);
    return { endpoint: given, stop: async () => {} };
  }

  const python = installLocalStack();
  const address = `127.0.0.1:${await freePort()}`;
  const scratch = mkdtempSync(join(tmpdir(), "fanfold-localstack-"));
  const log = join(scratch, "localstack.log");
  const output = openSync(log, "a");
  // It stops when its standard input closes, so it cannot outlive this process.
  const server = spawn(python, ["-B", join(import.meta.dirname, "python/serve.py")], {
    cwd: scratch,
    env: serverEnvironment(address, scratch),
    stdio: ["pipe", output, output],
  });
  const exited = once(server, "exit");

  async function stop() {
    server.kill("SIGTERM");
    const impatience = setTimeout(() => server.kill("SIGKILL"), 10_000);
    await exited;
    clearTimeout(impatience);
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }

  const endpoint = `http://${address}`;
  try {
    await until("LocalStack's services", async () => {
      if (server.exitCode !== null) throw new Error(`It exited with status ${server.exitCode}.`);
      const services = (await health(endpoint))?.services;
      return SERVICES.split(",").every((name) => services?.[name] === "running");
    });
  } catch (cause) {
    const said = readFileSync(log, "utf8");
    await stop();
    throw new Error(`LocalStack did not start. Its log:\n${said}`, { cause });
  }
  return { endpoint, pid: server.pid, stop };
}

export async function health(endpoint: string) {
  const reply = await fetch(`${endpoint}/_localstack/health`).catch(() => undefined);
  return reply?.ok ? ((await reply.json()) as { version: string; services: Record<string, string> }) : undefined;
}

/** Nothing is inherited, so neither LocalStack nor a function can see real credentials. */
function serverEnvironment(address: string, scratch: string) {
  return {
    PATH: process.env.PATH,
    HOME: scratch,
    TMPDIR: scratch,
    FILESYSTEM_ROOT: scratch,
    GATEWAY_LISTEN: address,
    LOCALSTACK_HOST: address,
    SERVICES,
    EAGER_SERVICE_LOADING: "1",

    // No downloads, no telemetry, no DNS server.
    AWS_EC2_METADATA_DISABLED: "true",
    DISABLE_EVENTS: "1",
    SKIP_SSL_CERT_DOWNLOAD: "1",
    SKIP_INFRA_DOWNLOADS: "1",
    API_ENDPOINT: "http://127.0.0.1:1",
    ANALYTICS_API: "http://127.0.0.1:1",
    DNS_ADDRESS: "0",

    // No Docker.
    OVERRIDE_IN_DOCKER: "0",
    DOCKER_CMD: "false",
    LEGACY_DOCKER_CLIENT: "1",
    DOCKER_BRIDGE_IP: "127.0.0.1",
    LAMBDA_RUNTIME_EXECUTOR: "process",
    LAMBDA_NODE: process.execPath,

    // The concurrency of a brand-new AWS account. compose.yaml sets these two as well.
    LAMBDA_LIMITS_CONCURRENT_EXECUTIONS: "10",
    LAMBDA_RETRY_BASE_DELAY: "1",
  };
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
