import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  HeadObjectCommand,
  PutObjectCommand,
  type PutObjectCommandInput,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import { KB } from "../../base/units.ts";
import { lostStagedFile } from "../errors.ts";
import type { OnOpen } from "../store.ts";
import { statusOf, unlessMissing } from "./errors.ts";
import { backOff, locate, type S3Link } from "./link.ts";
import { partBytes, partsInFlight, type UploadSize } from "./part-sizes.ts";

/** The metadata that tells which upload an object came from, after S3 has forgotten the upload. */
const TOKEN = "fanfold-upload";

/** All that is needed to complete a multipart upload, from any process. */
export interface Ticket {
  readonly uploadId: string;
  readonly token: string;
  readonly parts: CompletedPart[];
}

/** Gathers bytes into parts and sends them in the background. The SDK's own uploader cannot leave an upload open. */
export class PartUploader {
  readonly #link: S3Link;
  readonly #path: string;
  readonly #size: UploadSize;
  readonly #onOpen: OnOpen | undefined;
  readonly #token = randomUUID();
  readonly #parts: CompletedPart[] = [];
  /** Oldest first. Each gives its buffer back for reuse. */
  readonly #sending: Promise<Buffer>[] = [];
  #uploadId: Promise<string> | undefined;
  #buffer: Buffer = Buffer.alloc(0);
  #filled = 0;
  #sent = 0;

  constructor(link: S3Link, path: string, size: UploadSize, onOpen?: OnOpen) {
    this.#onOpen = onOpen;
    this.#link = link;
    this.#path = path;
    this.#size = size;
  }

  async write(chunk: Uint8Array): Promise<void> {
    for (let at = 0; at < chunk.length; ) {
      if (this.#filled === partBytes(this.#size, this.#sent)) await this.#rotate();
      const limit = partBytes(this.#size, this.#sent);
      const piece = chunk.subarray(at, at + limit - this.#filled);
      this.#reserve(this.#filled + piece.length, limit);
      this.#buffer.set(piece, this.#filled);
      this.#filled += piece.length;
      at += piece.length;
    }
    // Parts move only between turns of the event loop, which a busy caller would never allow.
    if (this.#sending.length > 0) await nextTurn();
  }

  /** Sends what is left, and leaves the upload open. */
  async stage(): Promise<Ticket> {
    this.#send();
    this.#buffer = Buffer.alloc(0);
    await Promise.all(this.#sending);
    this.#sending.length = 0;
    return { uploadId: await this.#uploadId!, token: this.#token, parts: this.#parts };
  }

  async finish(): Promise<void> {
    if (this.#sent > 0) return completeUpload(this.#link, this.#path, await this.stage());
    await putObject(this.#link, this.#path, this.#buffer.subarray(0, this.#filled));
  }

  async abort(): Promise<void> {
    // A part that lands after the abort would be kept, and billed.
    await Promise.allSettled(this.#sending.splice(0));
    await this.#uploadId?.then((uploadId) => abortUpload(this.#link, this.#path, uploadId)).catch(() => {});
  }

  /** Most files are small, so the first part's buffer grows with the need. */
  #reserve(bytes: number, limit: number): void {
    if (bytes <= this.#buffer.length) return;
    const wanted = this.#sent > 0 ? limit : Math.max(4 * bytes, 64 * KB, this.#size.expectedBytes ?? 0);
    const larger = Buffer.allocUnsafeSlow(Math.min(wanted, limit));
    this.#buffer.copy(larger, 0, 0, this.#filled);
    this.#buffer = larger;
  }

  async #rotate(): Promise<void> {
    this.#send();
    this.#filled = 0;
    const full = this.#sending.length > partsInFlight(this.#size);
    this.#buffer = full ? await this.#sending[0]! : Buffer.alloc(0);
    if (full) this.#sending.shift();
  }

  #send(): void {
    const sending = this.#sendPart(++this.#sent, this.#buffer, this.#filled);
    // A failure surfaces when a later call waits for this part.
    sending.catch(() => {});
    this.#sending.push(sending);
  }

  async #sendPart(PartNumber: number, buffer: Buffer, length: number): Promise<Buffer> {
    const target = { ...locate(this.#path), ChecksumAlgorithm: "CRC32" } as const;
    this.#uploadId ??= this.#link
      .send(this.#path, "writes", new CreateMultipartUploadCommand({ ...target, Metadata: { [TOKEN]: this.#token } }))
      .then((reply) => reply.UploadId!);
    const part = { ...target, UploadId: await this.#uploadId, PartNumber, Body: buffer.subarray(0, length) };
    const [sent, noted] = await Promise.allSettled([
      this.#link.send(this.#path, "writes", new UploadPartCommand(part)),
      PartNumber === 1 && this.#onOpen?.(JSON.stringify({ uploadId: part.UploadId })),
    ]);
    if (sent.status === "rejected") throw sent.reason;
    if (noted.status === "rejected") throw noted.reason;
    const { ETag, ChecksumCRC32 } = sent.value;
    this.#parts[PartNumber - 1] = { PartNumber, ETag, ChecksumCRC32 };
    return buffer;
  }
}

type Condition = Pick<PutObjectCommandInput, "IfMatch" | "IfNoneMatch">;

export async function putObject(link: S3Link, path: string, Body: Uint8Array, condition?: Condition): Promise<void> {
  await link.send(path, "writes", new PutObjectCommand({ ...locate(path), Body, ...condition }));
}

/** Does nothing if the condition does not hold. */
export async function putObjectIf(link: S3Link, path: string, Body: Uint8Array, condition: Condition): Promise<void> {
  for (let failures = 1; ; failures++) {
    try {
      return await putObject(link, path, Body, condition);
    } catch (error) {
      if (statusOf(error) === 412) return;
      // A 409 is a race with another write, and does not prove that the other one landed.
      if (statusOf(error) !== 409) throw error;
      await backOff(failures, error);
    }
  }
}

export async function completeUpload(link: S3Link, path: string, { uploadId, token, parts }: Ticket): Promise<void> {
  const upload = { ...locate(path), UploadId: uploadId, MultipartUpload: { Parts: parts } };
  try {
    await link.send(path, "writes", new CompleteMultipartUploadCommand(upload));
  } catch (error) {
    if (statusOf(error) !== 404) throw error;
    // An earlier call, or this one before its reply was lost, may have completed it.
    const object = await link.send(path, "reads", new HeadObjectCommand(locate(path))).catch(unlessMissing);
    if (object?.Metadata?.[TOKEN] !== token) throw lostStagedFile(path);
  }
}

export async function abortUpload(link: S3Link, path: string, UploadId: string): Promise<void> {
  await link.send(path, "free", new AbortMultipartUploadCommand({ ...locate(path), UploadId })).catch(unlessMissing);
}
