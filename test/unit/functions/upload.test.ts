import type { HeadObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import { asksForRun, findUpload } from "../../../functions/upload.ts";

interface Version {
  key: string;
  etag: string;
  id?: string;
  time?: string;
}

/** Answers HeadObject from versions listed oldest first. */
function find(versions: Version[], key: string, etag: string, id?: string, httpStatusCode = 404) {
  const send = async ({ input }: HeadObjectCommand) => {
    const found = versions.findLast((v) => v.key === input.Key && (input.VersionId ?? v.id) === v.id);
    if (!found) throw Object.assign(new Error("Unknown"), { $metadata: { httpStatusCode } });
    const LastModified = new Date(found.time ?? "2026-12-25T23:10:00Z");
    return { ETag: `"${found.etag}"`, VersionId: found.id, LastModified, ContentLength: 1 };
  };
  return findUpload({ send } as unknown as S3Client, {
    bucket: { name: "in" },
    object: { key, etag, "version-id": id },
  });
}

test("only a file in a job's folder, a _READY or a stray at the top asks for a run", () => {
  const asking = ["job/a.txt", "job/batch/_READY", "job/2026/12/_READY", "job/_READY", "stray.txt"];
  const silent = ["job/", "job/batch/", "job/batch/a.txt", "job/.DS_Store", "job/_notes", "_uploads/id/_READY"];
  expect([...asking, ...silent].filter(asksForRun)).toEqual(asking);
});

test.each(["this im + age.txt", "100%.txt", "a%20b.txt", "数据.txt"])(
  "%s is found however it is encoded",
  async (name) => {
    const key = `job/${name}`;
    const encoded = `job/${encodeURIComponent(name)}`;
    for (const inEvent of [key, encoded, encoded.replaceAll("%20", "+")]) {
      expect((await find([{ key, etag: "e" }], inEvent, "e"))?.key).toBe(key);
    }
  },
);

test("the ETag tells apart two keys that an event could mean", async () => {
  const versions = [
    { key: "job/a+b", etag: "plus" },
    { key: "job/a b", etag: "space" },
  ];
  expect((await find(versions, "job/a+b", "plus"))?.key).toBe("job/a+b");
  expect((await find(versions, "job/a+b", "space"))?.key).toBe("job/a b");
});

test("a run id belongs to one upload, whenever its event arrives", async () => {
  const first = { key: "job/a", etag: "e", id: "1" };
  const again = { ...first, id: "2" };
  const other = { key: "job/a", etag: "f", id: "3", time: "2026-12-26T00:00:00Z" };
  const { runId } = (await find([first], "job/a", "e", "1"))!;
  expect(runId).toMatch(/^20261225T231000Z-[0-9a-f]{10}$/);
  expect(await find([first, again], "job/a", "e", "1")).toMatchObject({ runId, replaced: false });
  expect(await find([first, other], "job/a", "e", "1")).toMatchObject({ runId, replaced: true });
  expect((await find([first, again], "job/a", "e", "2"))!.runId).not.toBe(runId);
  expect((await find([first, other], "job/a", "f", "3"))!.runId > runId).toBe(true);
});

test("without versions, the event of a replaced upload leaves the run to the later one", async () => {
  expect(await find([{ key: "job/a", etag: "new" }], "job/a", "old")).toBeUndefined();
});

test.each([400, 403])(
  "a %i for the wrong reading of a key leads to the next, and for all is an error",
  async (status) => {
    const versions = [{ key: "job/a b", etag: "e", id: "1" }];
    expect((await find(versions, "job/a+b", "e", "1", status))?.key).toBe("job/a b");
    await expect(find([], "job/a+b", "e", "1", status)).rejects.toThrow(status === 403 ? "access denied" : "Unknown");
  },
);
