import { setTimeout as sleep } from "node:timers/promises";
import { HeadObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { outputFolders } from "./output-folders.ts";
import type { Stack } from "./stack.ts";
import { runIdOfUpload } from "./upload-run-id.ts";

export interface UploadedObject {
  /** The run that the stack will make of it. */
  readonly id: string;
  readonly version: string | undefined;
}

/** Puts one object in the input bucket, as someone who can only upload would. */
export async function uploadObject({ s3, inputBucket }: Stack, key: string, Body: Uint8Array): Promise<UploadedObject> {
  const [object, path] = [{ Bucket: inputBucket, Key: key }, `s3://${inputBucket}/${key}`];
  const { VersionId } = await s3.send(path, "writes", new PutObjectCommand({ ...object, Body }));
  const head = await s3.send(path, "reads", new HeadObjectCommand({ ...object, VersionId }));
  return { id: runIdOfUpload(inputBucket, key, head), version: VersionId };
}

/** Waits until an upload's run has begun or been refused. False if the signal came first. */
export async function noticed(stack: Stack, id: string, signal: AbortSignal): Promise<boolean> {
  for (let looks = 0; !signal.aborted; looks++) {
    if ((await stack.executions.latest(id)) || (await outputFolders(stack, id)).length > 0) return true;
    await sleep(Math.min(5000, 500 + 100 * looks), undefined, { signal }).catch(() => {});
  }
  return false;
}
