import { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { GetObjectCommand, type GetObjectCommandOutput } from "@aws-sdk/client-s3";
import { MB } from "../../base/units.ts";
import { changedFile, missingFile } from "../errors.ts";
import { type Range, readAll } from "../store.ts";
import { statusOf, unlessMissing } from "./errors.ts";
import { backOff, locate, type S3Link } from "./link.ts";

const READ_AHEAD_BYTES = 4 * MB;

/** Reads of one object. The SDK retries a request but never a body, so a broken body is taken up again here. */
export class Download {
  readonly #link: S3Link;
  readonly #path: string;
  readonly #stallMs: number;

  constructor(link: S3Link, path: string, stallMs: number) {
    this.#link = link;
    this.#path = path;
    this.#stallMs = stallMs;
  }

  async whole(): Promise<Buffer | undefined> {
    for (let failures = 1; ; failures++) {
      const command = new GetObjectCommand(locate(this.#path));
      const reply = await this.#link.send(this.#path, "reads", command).catch(unlessMissing);
      try {
        return reply && (await readAll(this.#watch(reply)));
      } catch (error) {
        await backOff(failures, error);
      }
    }
  }

  async *range(range: Range): AsyncIterable<Buffer> {
    const stop = new AbortController();
    const ahead = Readable.from(this.#resume(range, stop.signal), {
      objectMode: false,
      highWaterMark: READ_AHEAD_BYTES,
    });
    let left = range.end - range.start;
    try {
      for await (const chunk of ahead as AsyncIterable<Buffer>) {
        left -= chunk.length;
        yield chunk;
        // Sockets are drained only between turns of the event loop, which a busy caller would never allow.
        if (left > 0) await nextTurn();
      }
    } finally {
      if (left > 0) stop.abort();
    }
  }

  async *#resume(range: Range, signal: AbortSignal): AsyncIterable<Buffer> {
    let { start, version } = range;
    for (let failures = 1; start < range.end; failures++) {
      const reply = await this.#request({ start, end: range.end, version }, signal);
      version ??= versionOf(reply.ETag);
      try {
        for await (const chunk of this.#watch(reply)) {
          start += chunk.length;
          failures = 0;
          yield chunk;
        }
        if (start < range.end) throw new Error(`${this.#path}: the reply ended early.`);
      } catch (error) {
        if (signal.aborted) return;
        await backOff(failures, error);
      }
    }
  }

  async #request({ start, end, version }: Range, signal: AbortSignal): Promise<GetObjectCommandOutput> {
    const bytes = `${start}-${end - 1}`;
    const command = new GetObjectCommand({
      ...locate(this.#path),
      Range: `bytes=${bytes}`,
      IfMatch: version === undefined ? undefined : `"${version}"`,
    });
    const reply = await this.#link.send(this.#path, "reads", command, signal).catch((error: unknown) => {
      const status = statusOf(error);
      if (status === 404) throw missingFile(this.#path);
      throw status === 412 || status === 416 ? changedFile(this.#path) : error;
    });
    const whole = reply.ContentRange === undefined && start === 0 && reply.ContentLength === end;
    if (whole || reply.ContentRange?.startsWith(`bytes ${bytes}/`)) return reply;
    (reply.Body as Readable).destroy();
    throw changedFile(this.#path);
  }

  /** Ends a body that has stopped moving. If the caller is the idle one, that frees its socket for other reads. */
  async *#watch(reply: GetObjectCommandOutput): AsyncIterable<Buffer> {
    const body = reply.Body as Readable;
    const stall = (): unknown => body.destroy(new Error(`${this.#path}: no data came for ${this.#stallMs} ms.`));
    const timer = setTimeout(stall, this.#stallMs);
    try {
      for await (const chunk of body) {
        timer.refresh();
        yield chunk;
      }
    } finally {
      clearTimeout(timer);
    }
  }
}

export function versionOf(etag: string | undefined): string {
  return etag!.replaceAll('"', "");
}
