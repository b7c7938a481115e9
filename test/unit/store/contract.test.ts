import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { UsageError } from "../../../shared/base/errors.ts";
import { AnyStore } from "../../../shared/store/any-store.ts";
import { FileStore } from "../../../shared/store/file/file-store.ts";
import { MemoryStore } from "../../../shared/store/memory-store.ts";
import { S3Store } from "../../../shared/store/s3/s3-store.ts";
import { writeAll } from "../../../shared/store/store.ts";
import { startS3Double } from "../../support/s3-double.ts";
import { bytes, storeContract } from "../../support/store-contract.ts";

const s3 = await startS3Double();
const temp = mkdtempSync(join(tmpdir(), "fanfold-store-"));
afterAll(async () => {
  rmSync(temp, { recursive: true });
  await s3.close();
});

describe("MemoryStore", () => storeContract(() => ({ store: new MemoryStore(), root: "mem://test" })));
describe("FileStore", () => storeContract(() => ({ store: new FileStore(), root: join(temp, randomUUID()) })));
describe("S3Store", () => storeContract(() => ({ store: new S3Store(s3.client()), root: `s3://b/${randomUUID()}` })));

describe("AnyStore", () => {
  storeContract(() => ({ store: new AnyStore(), root: join(temp, randomUUID()) }));

  test("sends each path to its own store, and counts S3's requests", async () => {
    vi.stubEnv("AWS_ENDPOINT_URL_S3", s3.endpoint);
    vi.stubEnv("AWS_REGION", "us-east-1");
    vi.stubEnv("AWS_PROFILE", undefined);
    vi.stubEnv("AWS_ACCESS_KEY_ID", "test");
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", "test");
    const store = new AnyStore();
    const paths = [join(temp, "routed"), "s3://bucket/routed"];
    for (const path of paths) await writeAll(store.create(path), bytes(path));
    expect(String(s3.model.objects.get("bucket/routed")?.data)).toBe(paths[1]);
    expect(store.requests).toEqual({ reads: 0, writes: 1 });
    await store.remove(paths);
    for (const path of paths) expect(await store.stat(path)).toBeUndefined();
  });

  test("refuses other URLs", async () => {
    await expect(new AnyStore().stat("gs://bucket/key")).rejects.toThrow(UsageError);
  });
});
