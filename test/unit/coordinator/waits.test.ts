import { defineJob } from "fanfold";
import { expect, onTestFinished, test, vi } from "vitest";
import { RunLedger } from "../../../shared/ledger/run-ledger.ts";
import { withWaitSince } from "../../../shared/ledger/waits.ts";
import { MemoryStore } from "../../../shared/store/memory-store.ts";
import { folderWith } from "../../support/folder.ts";
import { runInProcess } from "../../support/run-in-process.ts";

test("a resumed run's times leave out each wait, however often it is noted", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const pass = (seconds: number) => vi.setSystemTime(Date.now() + 1000 * seconds);
  let failures = 2;
  const job = defineJob({
    map: (line, emit) => emit(line, 1),
    *reduce(key) {
      pass(10);
      if (failures-- > 0) throw new Error("not yet");
      yield key;
    },
  });
  const store = new MemoryStore();
  await store.put("mem://test/in", Buffer.from("a\n"));
  const execute = () =>
    runInProcess({ store, tempDir: folderWith() }, "mem://test/run", job, {
      inputs: ["mem://test/in"],
      output: "mem://test/out",
    });
  const { waits, outcome } = new RunLedger(store, "mem://test/run");

  while (failures > 0) {
    await expect(execute()).rejects.toThrow("not yet");
    const stoppedAt = Date.now();
    pass(3600);
    for (let call = 0; call < 2; call++) await waits.put(withWaitSince(stoppedAt, await waits.get()));
  }
  await execute();
  const { seconds, tasks } = (await outcome.need()).summary;
  expect([seconds, tasks.at(-1)]).toMatchObject([30, { start: 20, end: 30, otherAttempts: [0, 10] }]);
});
