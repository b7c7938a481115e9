import { unescape as percentDecode } from "node:querystring";
import { HeadObjectCommand, type HeadObjectCommandOutput, type S3Client } from "@aws-sdk/client-s3";
import { runIdOfUpload } from "../shared/drivers/aws/upload-run-id.ts";
import { statusOf, unlessMissing } from "../shared/store/s3/errors.ts";
import { S3Link } from "../shared/store/s3/link.ts";

/** The `detail` of an "Object Created" event, as far as it is used. */
export interface ObjectCreated {
  readonly bucket: { readonly name: string };
  readonly object: { readonly key: string; readonly etag: string; readonly "version-id"?: string };
}

export interface Upload {
  readonly bucket: string;
  readonly key: string;
  readonly size: number;
  readonly runId: string;
  /** Other bytes have been uploaded to the key since, or it was deleted. */
  readonly replaced: boolean;
}

/** Whether a key asks for a run: `<job>/<file>`, `<job>/<batch>/_READY`, or a stray file at the top that gets told so. */
export function asksForRun(key: string): boolean {
  const names = key.split("/");
  const name = names.at(-1)!;
  if (/^[_.]/.test(names[0]!) && key !== "_READY") return false;
  return name === "_READY" || (names.length <= 2 && /^[^_.]/.test(name));
}

/** The upload that an event tells of, or undefined if it asks for no run or is gone without trace. */
export async function findUpload(s3: S3Client, { bucket, object }: ObjectCreated): Promise<Upload | undefined> {
  // AWS does not say how keys are encoded in these events, and sources differ. The ETag picks the right reading.
  const readings = new Set([object.key, percentDecode(object.key), percentDecode(object.key.replaceAll("+", " "))]);
  const link = new S3Link(s3);
  let refused: unknown;
  // Asked for a version that belongs to another key, S3 may answer 400 or 403 rather than 404.
  const unlessRefused = (error: Error): undefined => {
    if (![400, 403].includes(statusOf(error.cause ?? error) ?? 0)) throw error;
    refused ??= error;
  };
  for (const key of [...readings].filter(asksForRun)) {
    const head = (VersionId?: string): Promise<HeadObjectCommandOutput | undefined> => {
      const command = new HeadObjectCommand({ Bucket: bucket.name, Key: key, VersionId });
      return link.send(`s3://${bucket.name}/${key}`, "reads", command).catch(unlessMissing);
    };
    const uploaded = await head(object["version-id"]).catch(unlessRefused);
    if (!uploaded || uploaded.ETag?.replaceAll('"', "") !== object.etag.replaceAll('"', "")) continue;

    const current = object["version-id"] ? await head() : uploaded;
    return {
      bucket: bucket.name,
      key,
      size: uploaded.ContentLength!,
      runId: runIdOfUpload(bucket.name, key, uploaded),
      replaced: current?.ETag !== uploaded.ETag,
    };
  }
  // The refusal may have been of the right reading, and then the event must not be lost.
  if (refused) throw refused;
  return undefined;
}
