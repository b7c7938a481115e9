import { join, parse } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { globSync } from "tinyglobby";
import { MapReduce } from "./index.ts";

const files = globSync("*.ts", { cwd: join(import.meta.dirname, "../jobs"), absolute: true, ignore: "*.test.ts" });

const app = new App();
const memorySize = app.node.tryGetContext("memorySize");

new MapReduce(new Stack(app, "Fanfold"), "Jobs", {
  memorySize: memorySize && Number(memorySize),
  jobs: Object.fromEntries(files.sort().map((file) => [parse(file).name, file])),
});
