import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { GB, KB, MB } from "../../../shared/base/units.ts";
import { bufferBytes, partBytes, partsInFlight, uploadRequests } from "../../../shared/store/s3/part-sizes.ts";
import { ReadAhead } from "../../../shared/store/s3/read-ahead.ts";
import { S3Store } from "../../../shared/store/s3/s3-store.ts";
import { startS3Double } from "../../support/s3-double.ts";

const TB = 1024 * GB;

test.each([
  [313 * GB, 313 * GB],
  [5 * TB, 5 * TB],
  [19 * TB, 19 * TB],
  [5 * TB, undefined],
  [5 * TB, 64 * MB],
])("%d bytes, expected to be %s, fit in 10,000 parts", (bytes, expectedBytes) => {
  for (const memoryBytes of [64 * MB, GB]) {
    expect(uploadRequests(bytes, { expectedBytes, memoryBytes }, true) - 2).toBeLessThanOrEqual(10_000);
  }
});

test.each([
  [64 * MB, 150 * GB, 4800, 32 * MB, 64 * MB],
  [128 * MB, undefined, 100, 32 * MB, 96 * MB],
  [10 * GB, undefined, 2, 32 * MB, 96 * MB],
  [10 * GB, 500 * MB, 15, 32 * MB, 96 * MB],
  [10 * GB, undefined, 100, 64 * MB, 192 * MB],
  [192 * MB, 500 * GB, 4800, 64 * MB, 192 * MB],
])(
  "with %d bytes of memory, an upload of %s after %d parts has parts of %d",
  (memoryBytes, expectedBytes, sent, part, held) => {
    const size = { expectedBytes, memoryBytes };
    expect(partBytes(size, sent)).toBe(part);
    expect((partsInFlight(size, sent) + 1) * bufferBytes(size, sent)).toBe(held);
  },
);

test("a file of known size takes one request up to 32 MB, and is opened at its first byte above that", async () => {
  const s3 = await startS3Double();
  onTestFinished(s3.close);
  const store = new S3Store(s3.client());
  const small = store.create("s3://bucket/small", 32 * MB);
  await small.write(Buffer.alloc(32 * MB));
  await small.finish();
  expect(store.requests.writes).toBe(1);

  const handles: string[] = [];
  const writers = [
    store.create("s3://bucket/a", 33 * MB),
    store.stage("s3://bucket/b", async (h) => void handles.push(h)),
  ];
  for (const writer of writers) await writer.write(Buffer.of(1));
  await vi.waitFor(() => expect([s3.model.uploads.size, handles.length]).toEqual([2, 1]), 10_000);
  await Promise.all([writers[0]!.finish(), writers[1]!.abort()]);
  expect([s3.model.uploads.size, await store.get("s3://bucket/a")]).toEqual([0, Buffer.of(1)]);

  await expect(store.create("s3://bucket/c", 20 * TB).write(Buffer.of(1))).rejects.toThrow("one file may have 19 TB");
});

test.each([1, 16])("%i reads whose callers are busy take about 24 MB ahead between them", async (count) => {
  const ahead = new ReadAhead();
  const chunk = Buffer.alloc(64 * KB);
  const bodies = Array.from({ length: count }, () => new PassThrough());
  const reads = bodies.map((body) => ahead.batches(body, "file", { silentMs: 1e6, idleMs: 1e6 }));
  const first = Promise.all(reads.map((read) => read.next()));
  let taken = 0;
  for (let turn = 0; turn < 1000; turn++) {
    for (const body of bodies.filter((body) => !body.writableNeedDrain)) {
      body.write(chunk);
      taken += chunk.length;
    }
    await nextTurn();
  }
  await first;
  expect(taken / MB).toBeGreaterThanOrEqual(24);
  expect(taken / MB).toBeLessThan(25 + count / 2);
  await Promise.all(reads.map((read) => read.return(undefined)));
  expect(bodies.every((body) => body.destroyed)).toBe(true);
});
