import { join } from "node:path";
import { App, CfnOutput, Duration, Stack } from "aws-cdk-lib";
import { Key } from "aws-cdk-lib/aws-kms";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { MapReduce } from "../../infra/index.ts";

const app = new App();
const jobs = {
  unruly: join(import.meta.dirname, "jobs/unruly.ts"),
  totals: join(import.meta.dirname, "jobs/totals.ts"),
};

const stack = new Stack(app, "Faults");
const bucket = new Bucket(stack, "Lake");
new CfnOutput(stack, "LakeBucket", { value: bucket.bucketName });
new MapReduce(stack, "Jobs", {
  jobs: { ...jobs, "daily-logs": join(import.meta.dirname, "../../jobs/daily-logs.ts") },
  timeout: Duration.seconds(10),
  environment: { GREETING: "hello from the stack" },
  encryptionKey: new Key(stack, "Key"),
  allowedInputs: [{ bucket, prefix: "public" }],
  allowedOutputs: [{ bucket, prefix: "reports", overwrite: true }],
});

new MapReduce(new Stack(app, "Impatient"), "Jobs", { jobs, runTimeout: Duration.seconds(5) });
