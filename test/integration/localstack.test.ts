import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { health } from "../../shared/drivers/localstack/server.ts";
import { describeOnLocalStack, localstack } from "../support/localstack/suite.ts";

describeOnLocalStack("LocalStack", () => {
  test("is the pinned release", async () => {
    expect((await health(localstack.endpoint))?.version).toBe("4.14.0");
  });

  test.skipIf(!localstack?.pid || process.platform !== "linux")("listens on one loopback port and no other", () => {
    const proc = `/proc/${localstack.pid}`;
    const open = readdirSync(`${proc}/fd`).flatMap((fd) => {
      try {
        return readlinkSync(`${proc}/fd/${fd}`);
      } catch {
        return []; // Closed since the listing.
      }
    });
    const LISTENING = "0A";
    const addresses = readdirSync(`${proc}/net`)
      .filter((table) => /^tcp6?$/.test(table))
      .flatMap((table) => readFileSync(`${proc}/net/${table}`, "utf8").split("\n"))
      .map((row) => row.trim().split(/\s+/))
      .filter((row) => row[3] === LISTENING && open.includes(`socket:[${row[9]}]`))
      .map((row) => row[1]);
    const port = Number(new URL(localstack.endpoint).port).toString(16).toUpperCase().padStart(4, "0");
    expect(addresses).toEqual([`0100007F:${port}`]);
  });
});
