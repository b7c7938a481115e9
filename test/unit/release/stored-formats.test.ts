import { readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { defineJob } from "fanfold";
import { expect, test } from "vitest";
import { reportPage } from "../../../cli/report/page.ts";
import { formatSummary } from "../../../cli/summary.ts";
import { summaryRecord } from "../../../shared/ledger/output-files.ts";
import { MemoryStore } from "../../../shared/store/memory-store.ts";
import { runInProcess } from "../../support/run-in-process.ts";

// The fixtures are what a release stored. They never change: a new format gets a new folder beside them.

const job = defineJob({
  map(line, emit, ctx) {
    ctx.count("lines");
    const value = [line.length / 4, 2n ** 70n, new Date(0), new Set([true, null]), { bytes: Buffer.from(line) }];
    emit([line[0], -line.length, new Date(1)], value);
  },
  reducers: 2,
  settings: { splitSize: 12 },
});

async function storeOf(...folders) {
  const root = "test/fixtures/format-1";
  const store = new MemoryStore();
  for (const folder of folders) {
    for (const entry of readdirSync(join(root, folder), { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (entry.isFile()) await store.put(`mem://${relative(root, path)}`, readFileSync(path));
    }
  }
  return store;
}

test("a run that format 1 left after its maps is resumed to the same output", async () => {
  // The input comes first, which gives it the version that the plan pins.
  const store = await storeOf("in", "runs");
  await runInProcess({ store, tempDir: tmpdir() }, "mem://runs/1", job, {
    inputs: ["mem://in"],
    output: "mem://out",
  });

  const released = await storeOf("out");
  const { files, counters } = await summaryRecord(released, "mem://out").need();
  const { mapInputRecords, outputRecords } = counters;
  expect(await summaryRecord(store, "mem://out").need()).toMatchObject({
    files,
    counters: { mapInputRecords, outputRecords },
  });
  expect(files).toHaveLength(2);
  for (const { name } of files) {
    expect(await store.get(`mem://out/${name}`)).toEqual(await released.get(`mem://out/${name}`));
  }
});

test("a summary of format 1 is shown and reported", async () => {
  const summary = await summaryRecord(await storeOf("out"), "mem://out").need();
  expect(formatSummary(summary)).toMatch(/Counters +lines 5/);
  expect(reportPage(summary)).toContain("reduce-00001");
});

test("a record of a later format is refused, not misread", async () => {
  const store = new MemoryStore();
  await store.put("mem://out/_run.json", Buffer.from('{"formatVersion":99}'));
  await expect(summaryRecord(store, "mem://out").get()).rejects.toThrow(/format version 99.*Upgrade Fanfold/);
});
