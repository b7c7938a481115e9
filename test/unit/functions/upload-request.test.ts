import { expect, test } from "vitest";
import { type Admission, requestFor } from "../../../functions/upload-request.ts";
import { UsageError } from "../../../shared/base/errors.ts";
import { MemoryStore } from "../../../shared/store/memory-store.ts";

const rules: Admission = {
  jobs: ["count", "secret"],
  runs: "s3://work/runs",
  output: "s3://out",
  allowedInputs: ["s3://in/", "s3://lake/public/"],
  allowedOutputs: [
    { prefix: "s3://out/", overwrite: false },
    { prefix: "s3://lake/reports/", overwrite: true },
  ],
};

async function admit(body: unknown, { key = "count/batch/_READY", replaced = false, given = rules } = {}) {
  const store = new MemoryStore();
  const data = Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
  await store.put(`s3://in/${key}`, data);
  for (const name of ["dt=2015-05-18/a", "region=eu/a", "n=1.csv"])
    await store.put(`s3://in/count/batch/${name}`, data);
  for (const done of ["s3://out/done", "s3://lake/reports/done"]) await store.put(`${done}/_SUCCESS`, Buffer.of());
  return requestFor(store, { bucket: "in", key, size: data.length, runId: "id", replaced }, given);
}

async function refusal(...args: Parameters<typeof admit>) {
  const error = await admit(...args).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  return error.message;
}

test.each(["", "\n", "{}", "\uFEFF{}"])("the _READY %j runs the job on its folder", async (body) => {
  expect(await admit(body)).toEqual({ job: "count", inputs: ["s3://in/count/batch"], output: "s3://out/count/id" });
});

test("inputs may be relative, bound by name, or in an allowed folder", async () => {
  const { inputs } = await admit({ inputs: ["a.txt", "users=u/*.csv", "s3://lake/public", "x=s3://in/other/b"] });
  expect(inputs).toEqual([
    "s3://in/count/batch/a.txt",
    "users=s3://in/count/batch/u/*.csv",
    "s3://lake/public/",
    "x=s3://in/other/b",
  ]);
});

test.each([
  ["dt=2015-05-18/", "@/dt=2015-05-18/"],
  ["dt=2015-05-18", "@/dt=2015-05-18"],
  ["dt=2015-05-18/*.gz", "@/dt=2015-05-18/*.gz"],
  ["dt=2015-05-{18,19}/", "@/dt=2015-05-{18,19}/"],
  ["dt=*", "@/dt=*"],
  ["n=1.csv", "@/n=1.csv"],
  ["./dt=2015-05-18/", "@/dt=2015-05-18/"],
  [".//a/./b", "@/a/b"],
  [".", "@"],
  ["./", "@/"],
  ["./.hidden", "@/.hidden"],
  ["users=./u.csv", "users=@/u.csv"],
  ["region=region=eu/", "region=@/region=eu/"],
  ["region=e", "region=@/e"],
])("the input %s is %s", async (input, read) => {
  expect((await admit({ inputs: [input] })).inputs).toEqual([read.replace("@", "s3://in/count/batch")]);
});

test.each([
  "./../secret",
  "s3://work/runs/other/request.json",
  "s3://out/secret/id",
  "s3://lake/private/a",
  "s3://lake/public-not/a",
  "s3://lake/pub*",
  "s3://lake/public/../private/a",
  "s3://lake/reports/done",
  "s3://inner/a",
  "users=s3://work/runs",
  "../../secret",
  "/data/a.txt",
  "file:///data/a.txt",
])("the input %s is refused", async (input) => {
  expect(await refusal({ inputs: [input] })).toMatch(/_READY: the input .* is not allowed.*allowedInputs/);
});

test.each([
  { output: "s3://out/reports/monday" },
  { output: "s3://lake/reports/monday" },
  { output: "s3://lake/reports/done", settings: { overwrite: true } },
  { output: "s3://lake/reports/done", settings: { overwritePartitions: true } },
])("%j is allowed", async (request) => {
  expect(await admit(request)).toMatchObject(request);
});

test.each([
  [{ output: "s3://work/runs/other" }, "not allowed"],
  [{ output: "s3://in/count" }, "not allowed"],
  [{ output: "s3://lake/public/x" }, "not allowed"],
  [{ output: "s3://lake/reports" }, "not allowed"],
  [{ output: "s3://lake/reports/../public" }, "not allowed"],
  [{ output: "s3://out//" }, "not allowed"],
  [{ output: "/data/x" }, "not allowed"],
  [{ output: "s3://out/secret" }, "among the runs of secret"],
  [{ output: "s3://out/count/another-id" }, "among the runs of count"],
  [{ output: "s3://out/done/" }, "another run's output"],
  [{ output: "s3://out/done/deep/inside" }, "another run's output"],
  [{ output: "s3://lake/reports/done" }, "another run's output"],
  [{ output: "s3://lake/reports/done/inside", settings: { overwrite: true } }, "another run's output"],
  [{ output: "s3://out/done", settings: { overwrite: true } }, "overwriting s3://out/done is not allowed"],
  [{ settings: { overwritePartitions: true } }, "overwriting s3://out/count/id is not allowed"],
  [{ output: "s3://out/new", settings: { overwritePartitions: true } }, "overwriting s3://out/new is not allowed"],
  [{ output: "s3://lake/reports/done/dt=1", settings: { overwritePartitions: true } }, "another run's output"],
  [{ job: "secret" }, 'cannot run "secret"'],
  [{ inptus: ["typo"] }, "inptus"],
  ["{ nope", "not JSON"],
  ["[]", "not a JSON object"],
  ["null", "not a JSON object"],
])("%j is refused", async (request, message) => {
  expect(await refusal(request)).toContain(message);
});

test("the work bucket is refused even if the owner allows it", async () => {
  const given = {
    ...rules,
    allowedInputs: ["s3://work/"],
    allowedOutputs: [{ prefix: "s3://work/", overwrite: true }],
  };
  expect(await refusal({ inputs: ["s3://work/runs/x"] }, { given })).toContain("the input s3://work/runs/x is not");
  expect(await refusal({ output: "s3://work/runs/x" }, { given })).toContain("the output s3://work/runs/x is not");
});

test("misplaced, oversized and outdated uploads are refused", async () => {
  expect(await refusal("", { key: "count/_READY" })).toContain("must be in a batch folder");
  expect(await refusal("", { key: "count" })).toContain("in no job's folder");
  expect(await refusal("", { key: "constructor/a.txt" })).toContain("count/, secret/");
  expect(await refusal("", { key: "count/../_READY" })).toContain("not allowed");
  expect(await refusal(" ".repeat(300_000))).toContain("larger than 256 KB");
  expect(await refusal("", { key: "count/a.txt", replaced: true })).toContain("replaced or deleted");
});
