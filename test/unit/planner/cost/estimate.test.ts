import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { GB } from "../../../../shared/base/units.ts";
import { estimate } from "../../../../shared/planner/cost/estimate.ts";
import { costOf } from "../../../../shared/planner/cost/prices.ts";
import { layOut } from "../../../../shared/planner/layout.ts";
import { S3Store } from "../../../../shared/store/s3/s3-store.ts";
import { runInProcess } from "../../../support/run-in-process.ts";
import { startS3Double } from "../../../support/s3-double.ts";
import { HollowStore, INPUT } from "../../../support/scale/hollow-store.ts";
import { SHUFFLE_ALL } from "../../../support/scale/scale.ts";

const s3 = await startS3Double();
const tempDir = mkdtempSync(join(tmpdir(), "fanfold-estimate-"));
afterAll(async () => {
  rmSync(tempDir, { recursive: true });
  await s3.close();
});

test("a cost is the sum of its services", () => {
  const cost = costOf({ gbSeconds: 75_000, invocations: 1e6, reads: 1e6, writes: 1e5, transitions: 1e4 });
  expect(Object.values(cost).map((dollars) => dollars.toFixed(2))).toEqual(["2.35", "1.20", "0.90", "0.25"]);
});

test.each([
  ["hash", { reducers: 6 }],
  ["range", { reducers: 4, partition: "range" as const }],
  ["map-only", { reducers: 0 }],
])("the modelled requests of a %s job are within a tenth of what it really makes", async (name, shape) => {
  const job = { ...SHUFFLE_ALL, ...shape };
  const root = `s3://bucket/${name}`;
  const request = { inputs: [`${root}/in`], output: `${root}/out`, settings: { splitSize: 2000 } };
  const other = new S3Store(s3.client());
  await other.put(
    `${root}/in/a`,
    Buffer.from(Array.from({ length: 4000 }, (_, i) => `${(i * 7919) % 4001}\n`).join("")),
  );
  const { usage } = estimate(await layOut(other, job, request));

  const store = new S3Store(s3.client());
  await runInProcess({ store, tempDir }, `${root}/run`, job, request);
  for (const kind of ["reads", "writes"] as const) {
    const real = store.requests[kind];
    expect(Math.abs(usage[kind] / real - 1), `${usage[kind]} ${kind} for ${real}`).toBeLessThan(0.1);
  }
});

test("ten times the concurrency saves time and changes no cost", async () => {
  const store = new HollowStore({ files: 1000, sizeOf: () => GB });
  const at = async (maxConcurrency: number) =>
    estimate(await layOut(store, SHUFFLE_ALL, { inputs: [INPUT], settings: { maxConcurrency } }));
  const [narrow, wide] = [await at(100), await at(1000)];
  expect(narrow.seconds / wide.seconds).toBeGreaterThan(5);
  expect(wide.cost).toEqual(narrow.cost);
});

test("an empty input has a finite estimate", async () => {
  const store = new HollowStore({ files: 2, sizeOf: () => 0 });
  const { waves, seconds, cost } = estimate(await layOut(store, SHUFFLE_ALL, { inputs: [INPUT] }));
  expect(waves).toMatchObject([{ phase: "reduce", tasks: 1 }]);
  expect(seconds).toBeGreaterThan(0);
  expect(seconds).toBeLessThan(60);
  expect(cost.dollars).toBeGreaterThan(0);
  expect(cost.dollars).toBeLessThan(0.01);
});
