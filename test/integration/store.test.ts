import { randomUUID } from "node:crypto";
import { CreateBucketCommand } from "@aws-sdk/client-s3";
import { beforeAll } from "vitest";
import { createS3Client } from "../../shared/store/s3/link.ts";
import { S3Store } from "../../shared/store/s3/s3-store.ts";
import { describeOnLocalStack } from "../support/localstack/suite.ts";
import { storeContract } from "../support/store-contract.ts";

describeOnLocalStack("S3Store", () => {
  const Bucket = `store-${randomUUID()}`;
  beforeAll(async () => {
    await createS3Client().send(new CreateBucketCommand({ Bucket }));
  });
  storeContract(() => ({ store: new S3Store(), root: `s3://${Bucket}/${randomUUID()}` }));
});
