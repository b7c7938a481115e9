import { createHash } from "node:crypto";
import type { HeadObjectCommandOutput } from "@aws-sdk/client-s3";
import { runId } from "../../ledger/run-id.ts";

/** The job that every stack has for `fanfold doctor`. A user's job cannot have a dot in its name. */
export const TRIAL_JOB = "fanfold.doctor";

/** Step Functions cannot forget an execution, so the doctor's runs are marked, and left out of listings. */
const TRIAL_MARK = "d0c70a";

/** From the object alone, so every delivery of one event gives the same, and the uploader can tell it too. */
export function runIdOfUpload(bucket: string, key: string, object: HeadObjectCommandOutput): string {
  const identity = JSON.stringify([bucket, key, object.VersionId, object.ETag]);
  const mark = key.startsWith(`${TRIAL_JOB}/`) ? TRIAL_MARK : "";
  return runId(object.LastModified!, (mark + createHash("sha256").update(identity).digest("hex")).slice(0, 10));
}

export function isTrialRun(id: string): boolean {
  return id.includes(`Z-${TRIAL_MARK}`);
}
