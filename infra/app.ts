import { join, parse } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { globSync } from "tinyglobby";
import { MapReduce } from "./index.ts";

const files = globSync("*.ts", { cwd: join(import.meta.dirname, "../jobs"), absolute: true, ignore: "*.test.ts" });

new MapReduce(new Stack(new App(), "Fanfold"), "Jobs", {
  jobs: Object.fromEntries(files.sort().map((file) => [parse(file).name, file])),
});
