import type { Readable } from "node:stream";
import { GetObjectCommand, type GetObjectCommandOutput } from "@aws-sdk/client-s3";
import { changedFile, missingFile } from "../errors.ts";
import type { Range } from "../store.ts";
import type { Backoff } from "./backoff.ts";
import { statusOf, unlessMissing } from "./errors.ts";
import { locate, type S3Link } from "./link.ts";
import type { ReadAhead } from "./read-ahead.ts";

/** Reads of one object. The link retries a request but never a body, so a broken body is taken up again here. */
export class Download {
  readonly #link: S3Link;
  readonly #ahead: ReadAhead;
  readonly #path: string;
  readonly #stallMs: number;

  constructor(link: S3Link, ahead: ReadAhead, path: string, stallMs: number) {
    this.#link = link;
    this.#ahead = ahead;
    this.#path = path;
    this.#stallMs = stallMs;
  }

  async whole(): Promise<Buffer | undefined> {
    for (const backoff = this.#link.backoff(); ; ) {
      const command = new GetObjectCommand(locate(this.#path));
      const reply = await this.#link.send(this.#path, "reads", command).catch(unlessMissing);
      if (!reply) return undefined;
      try {
        const chunks: Buffer[] = [];
        for await (const batch of this.#batches(reply, backoff)) chunks.push(...batch);
        return Buffer.concat(chunks);
      } catch (error) {
        await backoff.pause(error);
      }
    }
  }

  async *range(range: Range): AsyncIterable<Buffer> {
    let { start, version } = range;
    for (const backoff = this.#link.backoff(); start < range.end; ) {
      const reply = await this.#request({ start, end: range.end, version });
      version ??= versionOf(reply.ETag);
      try {
        for await (const batch of this.#batches(reply, backoff)) {
          for (const chunk of batch) {
            start += chunk.length;
            backoff.reset();
            yield chunk;
          }
        }
        if (start < range.end) throw new Error(`${this.#path}: the reply ended early.`);
      } catch (error) {
        if (start < range.end) await backoff.pause(error);
      }
    }
  }

  async #request({ start, end, version }: Range): Promise<GetObjectCommandOutput> {
    const bytes = `${start}-${end - 1}`;
    const command = new GetObjectCommand({
      ...locate(this.#path),
      Range: `bytes=${bytes}`,
      IfMatch: version === undefined ? undefined : `"${version}"`,
    });
    const reply = await this.#link.send(this.#path, "reads", command).catch((error: unknown) => {
      const status = statusOf(error);
      if (status === 404) throw missingFile(this.#path);
      throw status === 412 || status === 416 ? changedFile(this.#path) : error;
    });
    const whole = reply.ContentRange === undefined && start === 0 && reply.ContentLength === end;
    if (whole || reply.ContentRange?.startsWith(`bytes ${bytes}/`)) return reply;
    (reply.Body as Readable).destroy();
    throw changedFile(this.#path);
  }

  /** A body that falls silent is given longer each time, in case the link is only slow. */
  #batches(reply: GetObjectCommandOutput, { failures }: Backoff): AsyncIterable<Buffer[]> {
    const silentMs = Math.min(this.#link.hungMs * 2 ** failures, this.#stallMs);
    return this.#ahead.batches(reply.Body as Readable, this.#path, { silentMs, idleMs: this.#stallMs });
  }
}

export function versionOf(etag: string | undefined): string {
  return etag!.replaceAll('"', "");
}
