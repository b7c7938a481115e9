import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { S3Client, S3ClientConfig } from "@aws-sdk/client-s3";
import { createS3Client } from "../../shared/store/s3/link.ts";
import { type Bodies, failure, type Reply, S3Model } from "./s3-model.ts";

const SLICE_BYTES = 256 * 1024;

/** May be changed while the double runs. */
export interface Shaping {
  /** Before the first byte of each reply. */
  latencyMs?: number;
  /** For all bodies together, in both directions. */
  bytesPerSecond?: number;
  /** Whether to answer a request with 503 SlowDown. */
  isThrottled?: (request: IncomingMessage) => boolean;
}

export interface Loopback {
  readonly endpoint: string;
  /** The product's own client, with dummy credentials, aimed at this server. */
  client(overrides?: S3ClientConfig): S3Client;
  close(): Promise<void>;
}

export interface S3Double extends Loopback {
  readonly model: S3Model;
  readonly wire: { readonly bytesCarried: number };
}

/** S3 over HTTP on a loopback port, in this process, for the calls that the store makes. Every bucket exists. */
export async function startS3Double(shaping: Shaping = {}, model = new S3Model()): Promise<S3Double> {
  const wire = new Wire(shaping);
  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body: Buffer[] = [];
    for await (const chunk of wire.carry(request)) body.push(chunk);
    if (shaping.latencyMs) await sleep(shaping.latencyMs);
    const reply = shaping.isThrottled?.(request)
      ? failure(503, "SlowDown")
      : model.answer(request, Buffer.concat(body));
    response.writeHead(reply.status, { "content-length": reply.body.length, ...reply.headers });
    await pipeline(wire.carry(request.method === "HEAD" ? [] : slices(reply, model.bodies)), response);
  }
  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  return { ...(await listen(server)), model, wire };
}

export async function listen(server: Server): Promise<Loopback> {
  process.env.AWS_EC2_METADATA_DISABLED = "true";
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const credentials = { accessKeyId: "test", secretAccessKey: "test" };
  return {
    endpoint,
    client: (overrides) => createS3Client({ endpoint, region: "us-east-1", credentials, ...overrides }),
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function* slices({ body }: Reply, bodies: Bodies): Iterable<Buffer> {
  for (let at = 0; at < body.length; at += SLICE_BYTES) yield bodies.load(body.subarray(at, at + SLICE_BYTES));
}

/** One link that all bodies share. Time spent idle earns at most a few milliseconds of credit, as on a real one. */
class Wire {
  bytesCarried = 0;
  readonly #shaping: Shaping;
  #freeAt = 0;

  constructor(shaping: Shaping) {
    this.#shaping = shaping;
  }

  async *carry(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of chunks) {
      const { bytesPerSecond } = this.#shaping;
      this.bytesCarried += chunk.length;
      if (bytesPerSecond) {
        this.#freeAt = Math.max(this.#freeAt, performance.now() - 10) + (1000 * chunk.length) / bytesPerSecond;
        if (this.#freeAt > performance.now() + 1) await sleep(this.#freeAt - performance.now());
      }
      yield chunk;
    }
  }
}
