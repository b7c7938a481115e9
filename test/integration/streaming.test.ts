import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { deploy } from "../support/localstack/cdk.ts";
import { DeployedStack } from "../support/localstack/deployed-stack.ts";
import { filesIn, partsIn } from "../support/localstack/run-both.ts";
import { describeOnLocalStack, localstack } from "../support/localstack/suite.ts";

const CASE = "test/fixtures/hadoop/streaming/python";
const canBuildLayer = process.platform === "linux" && !spawnSync("micromamba", ["--version"]).error;

describeOnLocalStack("a Python streaming job", () => {
  test.concurrent("fails without a layer, and tells how to build one", async () => {
    const stack = await DeployedStack.named();
    const { failure } = await stack.result("python-wordcount", await stack.upload("python-wordcount/a.txt", "a b\n"));
    expect(failure.message).toMatch(/no program python3.*fanfold python-layer/);
  });

  test.concurrent.runIf(canBuildLayer)("gives Hadoop's bytes with the layer that the command builds", async () => {
    // LocalStack runs the functions on this machine, whatever their architecture.
    const architecture = process.arch === "arm64" ? "arm64" : "x86_64";
    const built = await runCli(["python-layer", ".cache/python-layer", "markupsafe", "--architecture", architecture]);
    expect(built.code, built.stderr).toBe(0);
    await deploy(localstack, "test/integration/streaming-app.ts");
    const stack = await DeployedStack.named("Streaming");
    const { parts, summary, failure } = await stack.runBatch("words", filesIn(`${CASE}/input`));
    expect(failure).toBeUndefined();
    expect(parts).toEqual(partsIn(`${CASE}/expected`));
    expect(summary.userCounters).toEqual({ "words/skipped": 3 });
  });
});
