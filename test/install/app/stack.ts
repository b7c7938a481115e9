import { App, Stack } from "aws-cdk-lib";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { MapReduce } from "fanfold/cdk";

const app = new App({ outdir: "cdk.out" });
const stack = new Stack(app, "Mine");
const jobs = new MapReduce(stack, "Jobs", { jobs: { lengths: "lengths.ts" } });
new Bucket(stack, "Logs").grantRead(jobs);
app.synth();

// @ts-expect-error A bucket is no string.
jobs.inputBucket satisfies string;
