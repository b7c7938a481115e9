import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { folderWith } from "../../support/folder.ts";
import { startS3Double } from "../../support/s3-double.ts";

test("writes the page of a local run, given its folder or its summary", async () => {
  const cwd = folderWith({ in: "a b a\n" });
  await runCli(["run", "wordcount", "in", "-o", "out"], cwd);
  expect(await runCli(["report", "out/", "-o", "pages/r.html"], cwd)).toMatchObject({ code: 0, stdout: "" });
  const page = readFileSync(join(cwd, "pages/r.html"), "utf8");
  expect(page).toContain("<h1>wordcount</h1>");
  expect((await runCli(["report", "out/_run.json", "-o", "-"], cwd)).stdout.trim()).toBe(page.trim());
  expect((await runCli(["report", "out", "-o", "out/_report.html"], cwd)).code).toBe(0);
});

test("the page of a folder whose run failed has the cause, as text", async () => {
  const failure = { formatVersion: 1, run: "r", job: "j", message: "<b>boom</b>", file: "in/a.txt", offset: 0 };
  const cwd = folderWith({ "out/_FAILED.json": JSON.stringify(failure) });
  const stdout = expect.stringMatching(/failed.*&#60;b&#62;boom.*<code>in\/a.txt<.*<code>0</s);
  expect(await runCli(["report", "out", "-o", "-"], cwd)).toMatchObject({ code: 0, stdout });
});

test("reads a run in S3", async () => {
  const s3 = await startS3Double();
  onTestFinished(() => s3.close());
  const env = {
    AWS_ENDPOINT_URL: s3.endpoint,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const cwd = folderWith({ in: "a b a\n" });
  await runCli(["run", "wordcount", "in", "-o", "s3://bucket/out"], cwd, env);
  const { stdout } = await runCli(["report", "s3://bucket/out/", "-o", "-"], cwd, env);
  expect(stdout).toContain("<code>s3://bucket/out</code>");
});

test.each([
  [{ "out/part-r-00000": "" }, "r.html", 2, "There is no _run.json"],
  [{ "out/_run.json": '{ "formatVersion": 1 }' }, "r.html", 1, "not a run's summary"],
  [{ "out/_run.json": '{ "formatVersion": 99 }' }, "r.html", 1, "Upgrade Fanfold"],
  [{}, "out/r.html", 2, "would be read as data"],
  [{}, "out/_run.json", 2, "inside the run's output"],
])("with %j, -o %s ends with %i", async (files, target, code, message) => {
  const result = await runCli(["report", "out", "-o", target], folderWith(files));
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) });
});
