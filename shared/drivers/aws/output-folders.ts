import { ListObjectsV2Command } from "@aws-sdk/client-s3";
import pMap from "p-map";
import { isRunId } from "../../ledger/run-id.ts";
import { listedKey } from "../../store/s3/link.ts";
import { FAN_OUT } from "../../store/store.ts";
import type { Stack } from "./stack.ts";

/** `<job>/<run>/` in the output bucket. It is all that a refused upload leaves, and all that an old run keeps. */
export interface OutputFolder {
  readonly id: string;
  readonly job: string;
  readonly output: string;
}

/** The folders of the runs whose ids begin with `prefix` and are not before `from`. */
export async function outputFolders(stack: Stack, prefix: string, from = ""): Promise<OutputFolder[]> {
  const inFolder = async (job: string): Promise<OutputFolder[]> => {
    const ids = await subfolders(stack, `${job}/`, prefix, from);
    return ids.filter(isRunId).map((id) => ({ id, job, output: `s3://${stack.outputBucket}/${job}/${id}` }));
  };
  // Not only the stack's jobs: an upload to a misspelt one is refused under that name.
  return (await pMap(await subfolders(stack, ""), inFolder, { concurrency: FAN_OUT })).flat();
}

async function subfolders({ s3, outputBucket }: Stack, folder: string, prefix = "", from = ""): Promise<string[]> {
  const listing = {
    Bucket: outputBucket,
    Prefix: folder + prefix,
    StartAfter: from ? folder + from : undefined,
    Delimiter: "/",
    EncodingType: "url",
  } as const;
  const names: string[] = [];
  let ContinuationToken: string | undefined;
  do {
    const command = new ListObjectsV2Command({ ...listing, ContinuationToken });
    const page = await s3.send(`s3://${outputBucket}/${folder}`, "writes", command);
    ContinuationToken = page.NextContinuationToken;
    for (const { Prefix = "" } of page.CommonPrefixes ?? []) {
      names.push(listedKey(Prefix, page.EncodingType).slice(folder.length, -1));
    }
  } while (ContinuationToken);
  return names;
}
