import { join } from "node:path";
import { App, CfnOutput, Stack } from "aws-cdk-lib";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { MapReduce } from "../../infra/index.ts";

const stack = new Stack(new App(), "Client");
const bucket = new Bucket(stack, "Lake");
new CfnOutput(stack, "LakeBucket", { value: bucket.bucketName });
new MapReduce(stack, "Jobs", {
  jobs: {
    gated: join(import.meta.dirname, "jobs/gated.ts"),
    "orders-join": join(import.meta.dirname, "../../jobs/orders-join.ts"),
  },
  allowedInputs: [{ bucket, prefix: "logs" }],
  allowedOutputs: [{ bucket, prefix: "reports" }],
});
