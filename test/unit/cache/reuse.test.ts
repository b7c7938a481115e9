import { afterEach, expect, test, vi } from "vitest";
import { csv, defineJob, from, sum, text } from "../../../shared/api/index.ts";
import { refusal } from "../../../shared/store/errors.ts";
import { CACHE, CachedRuns } from "../../support/cached-runs.ts";

afterEach(() => vi.useRealTimers());

const words = { map: (line, emit) => emit(line, 1), aggregate: sum(), settings: { sortBuffer: "64KB" } };
const wordCount = defineJob(words);
const FILES = { "a.txt": "x\ny\n", "b.txt": "y\nz\n", "c.txt": "z\n" };
const filled = async (job = wordCount) => {
  const runs = await new CachedRuns().write(FILES);
  return { runs, first: await runs.run(job) };
};

test.each([
  ["text", wordCount, undefined],
  ["CSV that is cut and scanned", defineJob({ ...words, input: csv(), map: (row, emit) => emit(row.n, 1) }), 300],
])("one new day among 100 reads only that day, in %s", async (_, job, splitSize) => {
  const day = (n) => `n,note\n${`${n % 7},"a\nb"\n`.repeat(50)}`;
  const runs = await new CachedRuns().write(Object.fromEntries(Array.from({ length: 99 }, (_, n) => [`${n}`, day(n)])));
  const full = await runs.run(job, { settings: { splitSize } });
  await runs.write({ "50b": day(3) });
  const { bytesRead, cache, summary } = await runs.run(job, { settings: { splitSize } });
  expect(bytesRead).toBeGreaterThan(0);
  // Every piece of so small a CSV file reads all of it, in search of the header.
  expect(bytesRead).toBeCloseTo(full.bytesRead / 99);
  expect(cache).toMatchObject({ bytes: summary.input.bytes, reusedBytes: 99 * day(0).length, notes: [] });
  expect(summary.tasks.some(({ phase }) => phase === "scan")).toBe(splitSize !== undefined);
});

test.each([
  [{ hash: "other" }, /code has changed/],
  [{ params: { day: "monday" } }, /params have changed/],
  [{ settings: { reducers: 2 } }, /number of reducers has changed/],
  [{ settings: { combine: false } }, /A setting/],
  [{ settings: { compressShuffle: "gzip" } }, /A setting/],
])("with %j nothing is reused, and the summary says why", async (change, reason) => {
  const { runs, first } = await filled();
  expect(first.cache.notes).toEqual(["The cache held no earlier run of this job."]);
  expect((await runs.run(wordCount, change)).cache).toMatchObject({
    reusedMaps: 0,
    notes: [expect.stringMatching(reason)],
  });
  expect((await runs.run(wordCount)).cache).toMatchObject({ reusedMaps: 3, notes: [] });
});

test("a changed side input, moved boundaries and rewritten files are each named", async () => {
  const job = defineJob({
    side: { stop: text() },
    map: (line, emit, ctx) => ctx.side.stop.includes(line) || emit(line, 1),
    partition: "range",
    reducers: 2,
  });
  const runs = await new CachedRuns().write({ ...FILES, "stop.txt": "q\n" });
  await runs.run(job);
  const notesAfter = async (files) => (await (await runs.write(files)).run(job)).cache.notes.join();
  expect(await notesAfter({ "stop.txt": "r\n" })).toMatch(/^A side input has changed/);
  expect(await notesAfter(FILES)).toMatch(/^No split had an entry/);
  expect(await notesAfter({ "d.txt": "a\nb\nc\nd\ne\nf\ng\nh\n" })).toMatch(/^The boundaries/);
});

test("a side input that another stage makes counts by its records", async () => {
  const distinct = defineJob({
    map: (line, emit) => emit(line, null),
    *reduce(line) {
      yield line;
    },
  });
  const job = defineJob({ side: { all: from(distinct) }, map: (line, emit, ctx) => emit(line, ctx.side.all.length) });
  const { runs } = await filled(job);
  const cacheAfter = async (files) => (await (await runs.write(files)).run(job)).summary.stages[1].cache;
  expect(await cacheAfter({ "d.txt": "x\n" })).toMatchObject({ maps: 4, reusedMaps: 3 });
  expect(await cacheAfter({ "e.txt": "new\n" })).toMatchObject({
    reusedMaps: 0,
    notes: [expect.stringMatching(/side input/)],
  });
});

test("an entry that is changed or cut anywhere, swapped or removed is mapped again, and mended", async () => {
  for (const job of [wordCount, defineJob({ map: words.map, reducers: 0 })]) {
    const { runs, first } = await filled(job);
    const [path, other] = await runs.entries();
    const whole = await runs.get(path);
    const damages = [await runs.get(other), Buffer.alloc(0)];
    for (let at = 0; at < whole.length; at += 67) {
      damages.push(whole.subarray(0, at), Buffer.from(whole.with(at, whole[at] ^ 1)));
    }
    for (const damaged of damages) {
      await runs.put(path, damaged);
      const { files, cache, summary } = await runs.run(job);
      expect([files, summary.counters]).toEqual([first.files, first.summary.counters]);
      expect(cache).toMatchObject({ reusedMaps: 2, notes: ["Damaged entries were mapped again (1 in all)."] });
    }
    expect(runs.unpublished()).toEqual([]);
    expect((await runs.run(job)).cache.reusedMaps).toBe(3);
    await runs.remove([path]);
    expect(await runs.run(job)).toMatchObject({ files: first.files, cache: { reusedMaps: 2 } });
  }
});

test("after a failure the same request goes on, and reused bad records count against the limit", async () => {
  let isDown = true;
  const job = defineJob({
    ...words,
    map(line, emit, ctx) {
      if (isDown && ctx.file.endsWith("c.txt")) throw new Error("The service is down.");
      return line === "x" ? ctx.reject("no x") : emit(line, 1);
    },
  });
  const runs = await new CachedRuns().write(FILES);
  await expect(runs.run(job, { settings: { maxBadRecords: 1 } })).rejects.toThrow("is down");
  isDown = false;
  await expect(runs.run(job)).rejects.toThrow(/1 bad records.*a\.txt, byte 0: no x/);
  await runs.write({ "c.txt": "z\n" });
  const { bytesRead, summary } = await runs.run(job, { settings: { maxBadRecords: 5 } });
  expect([bytesRead, summary.counters.badRecords]).toEqual([2, 1]);
});

test("a cache that refuses to be written does not fail the run", async () => {
  class FullCache extends CachedRuns {
    create(path) {
      const writer = super.create(path);
      const write = () => Promise.reject(refusal(path, "the disk is full.", undefined));
      return path.startsWith(CACHE) ? { ...writer, write } : writer;
    }
  }
  const runs = await new FullCache().write(FILES);
  const { files, cache } = await runs.run(wordCount);
  expect(files).toEqual({ "part-r-00000": "x\t1\ny\t2\nz\t2\n" });
  expect(cache.notes.at(-1)).toMatch(/could not be kept \(3 in all\).*the disk is full/);
  expect(await runs.entries()).toEqual([]);
});

test("in a bucket, an entry in use is written again before it would expire", async () => {
  const { runs, first } = await filled();
  const [path] = await runs.entries();
  const versionAfter = async (days) => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + days * 24 * 3600 * 1000 });
    expect(await runs.run(wordCount)).toMatchObject({ files: first.files, bytesRead: 0 });
    return (await runs.stat(path)).version;
  };
  const versions = [await versionAfter(0), await versionAfter(4), await versionAfter(2), await versionAfter(1)];
  expect(versions.map((version) => versions.indexOf(version))).toEqual([0, 0, 2, 2]);
});
