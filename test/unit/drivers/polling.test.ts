import { DescribeExecutionCommand, ExecutionDoesNotExist, type SFNClient } from "@aws-sdk/client-sfn";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Deployment } from "../../../shared/drivers/aws/deployment.ts";
import { Executions } from "../../../shared/drivers/aws/executions.ts";
import { ledgerOf, type Stack } from "../../../shared/drivers/aws/stack.ts";
import { runId } from "../../../shared/ledger/run-id.ts";
import { MemoryStore } from "../../../shared/store/memory-store.ts";

// A pause only moves the clock.
vi.mock("node:timers/promises", () => ({ setTimeout: async (ms: number) => void vi.setSystemTime(Date.now() + ms) }));
beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: 0 }));
afterEach(() => void vi.useRealTimers());

const HOUR = 3_600_000;

/** A submitted run. `statusOf` answers DescribeExecution by the suffix of the execution's name. */
async function runWith(statusOf: (suffix: string) => string | undefined) {
  const id = runId();
  const calls: { name: string; at: number }[] = [];
  const send = async (command: object) => {
    calls.push({ name: command.constructor.name, at: Date.now() });
    if (!(command instanceof DescribeExecutionCommand)) return {};
    const status = statusOf(command.input.executionArn!.split(id)[1]!);
    if (!status) throw new ExecutionDoesNotExist({ message: "", $metadata: {} });
    return { status };
  };
  const executions = new Executions({ send } as unknown as SFNClient, "arn:aws:states:r:1:stateMachine:m");
  const stack = { workBucket: "work", store: new MemoryStore(), executions } as unknown as Stack;
  await ledgerOf(stack, id).submit({ job: "job", inputs: ["s3://in/a"], output: "s3://out/a" });
  return { id, calls, ledger: ledgerOf(stack, id), deployment: new Deployment(stack) };
}

test("waiting asks Step Functions at most once a second, and later once in five, only to describe", async () => {
  const { id, calls, deployment } = await runWith((suffix) =>
    suffix ? undefined : Date.now() < HOUR ? "RUNNING" : "TIMED_OUT",
  );
  await expect(deployment.wait(id)).rejects.toThrow("longer than the stack's runTimeout");
  expect(new Set(calls.map(({ name }) => name))).toEqual(new Set(["DescribeExecutionCommand"]));
  const times = calls.map(({ at }) => at).filter((at) => at < HOUR);
  const gaps = times.slice(1).map((at, index) => at - times[index]!);
  expect([Math.min(...gaps), Math.max(...gaps), gaps.at(-1)]).toEqual([1000, 5000, 5000]);
});

test("a resumed run is running before Step Functions shows its new execution", async () => {
  const { id, deployment } = await runWith((suffix) => (suffix ? undefined : "FAILED"));
  expect(await deployment.status(id)).toMatchObject({ state: "failed" });
  await deployment.resume(id);
  expect(await deployment.status(id)).toMatchObject({ state: "running" });
});

test("a run that was published after it was stopped has succeeded", async () => {
  const { id, ledger, deployment } = await runWith((suffix) => (suffix ? undefined : "ABORTED"));
  expect(await deployment.status(id)).toMatchObject({ state: "cancelled" });
  await ledger.done.put({});
  expect(await deployment.status(id)).toMatchObject({ state: "succeeded" });
});

test("waiting for a run whose submitter died before starting it ends, and the run can be resumed", async () => {
  const { id, calls, deployment } = await runWith(() => undefined);
  await expect(deployment.wait(id)).rejects.toThrow("never began");
  await deployment.resume(id);
  expect(calls.at(-1)?.name).toBe("StartExecutionCommand");
});
