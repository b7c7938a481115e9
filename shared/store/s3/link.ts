import { setTimeout as sleep } from "node:timers/promises";
import {
  type $Command,
  S3Client,
  type S3ClientConfig,
  type S3ClientResolvedConfig,
  type ServiceInputTypes,
  type ServiceOutputTypes,
} from "@aws-sdk/client-s3";
import type { Requests } from "../store.ts";
import { explainS3Error } from "./errors.ts";

const MAX_RETRIES = 6;

export function createS3Client(overrides: S3ClientConfig = {}): S3Client {
  const agent = { keepAlive: true, maxSockets: 128 };
  return new S3Client({
    // A new prefix answers SlowDown until S3 has partitioned it, which the default three attempts do not outlast.
    maxAttempts: 10,
    followRegionRedirects: true,
    forcePathStyle: Boolean(overrides.endpoint ?? process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL),
    // Waiting for "100 Continue" would cost each part a round trip and a new connection.
    expectContinueHeader: false,
    // A ranged reply has no checksum to validate.
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: { connectionTimeout: 30_000, socketTimeout: 60_000, httpAgent: agent, httpsAgent: agent },
    ...overrides,
  });
}

export function locate(path: string): { Bucket: string; Key: string } {
  const [Bucket = "", ...key] = path.slice("s3://".length).split("/");
  return { Bucket, Key: key.join("/") };
}

/** A key as a listing gives it when asked for `EncodingType: "url"`. */
export function listedKey(key: string, encodingType: string | undefined): string {
  return encodingType === "url" ? decodeURIComponent(key.replaceAll("+", " ")) : key;
}

/** Waits before a retry that the SDK does not make itself, or throws `error` when there have been enough. */
export async function backOff(failures: number, error: unknown): Promise<void> {
  if (failures > MAX_RETRIES) throw error;
  await sleep(Math.random() * 25 * 2 ** failures);
}

/** Sends commands, counts what they cost and explains their errors. */
export class S3Link {
  readonly requests: Requests = { reads: 0, writes: 0 };
  readonly #client: S3Client;

  constructor(client: S3Client) {
    this.#client = client;
  }

  async send<Input extends ServiceInputTypes, Output extends ServiceOutputTypes>(
    path: string,
    price: keyof Requests | "free",
    command: $Command<Input, Output, S3ClientResolvedConfig, ServiceInputTypes, ServiceOutputTypes>,
    abortSignal?: AbortSignal,
  ): Promise<Output> {
    // This step lies inside the SDK's retry loop, so it sees every attempt.
    command.middlewareStack.add(
      (next) => (args) => {
        if (price !== "free") this.requests[price]++;
        return next(args);
      },
      { step: "deserialize" },
    );
    try {
      return await this.#client.send(command, { abortSignal });
    } catch (error) {
      throw explainS3Error(error, path);
    }
  }
}
