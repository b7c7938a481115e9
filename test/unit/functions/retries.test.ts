import type { Context } from "aws-lambda";
import { expect, onTestFinished, test, vi } from "vitest";
import { withHost } from "../../../functions/lambda-host.ts";
import { counted } from "../../../functions/payloads.ts";
import { startMeter } from "../../../shared/host/meter.ts";
import { folderWith } from "../../support/folder.ts";

const context = { memoryLimitInMB: "512", getRemainingTimeInMillis: () => 1000 } as Context;

test.each([
  [{ input: { run: "r" }, retries: 7 }, 8],
  [{ run: "r" }, 1],
])("the call %j has cost %i transitions, and one invocation", async (event, transitions) => {
  vi.stubEnv("TMPDIR", folderWith());
  onTestFinished(() => void vi.unstubAllEnvs());
  const { input, retries } = counted<{ run: string }>(event);
  const usage = await withHost(context, { ...input, retries }, async (host) => startMeter(host)());
  expect([input, usage]).toMatchObject([{ run: "r" }, { transitions, invocations: 1 }]);
});
