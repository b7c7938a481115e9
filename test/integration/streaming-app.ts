import { join } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { Code, LayerVersion } from "aws-cdk-lib/aws-lambda";
import { MapReduce } from "../../infra/index.ts";

const stack = new Stack(new App(), "Streaming");
new MapReduce(stack, "Jobs", {
  jobs: { words: join(import.meta.dirname, "jobs/python-words.ts") },
  layers: [new LayerVersion(stack, "Python", { code: Code.fromAsset(".cache/python-layer") })],
});
