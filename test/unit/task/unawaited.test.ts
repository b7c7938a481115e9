import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { runCli } from "../../support/cli.ts";
import { folderWith } from "../../support/folder.ts";
import { runInMemory } from "../../support/run-in-memory.ts";

const files = { a: "x\ny\n" };

test.each([
  ["an async callback", { map: (line, emit) => void [line].map(async (word) => emit(word, (await stat("/")).size)) }],
  ["a map-only job", { map: (line, emit) => void stat("/").then(() => emit(line, 1)), reducers: 0 }],
  ["a timer", { map: (line, emit) => void setTimeout(() => emit(line, 1), 200) }],
  [
    "an async map",
    {
      async map(line, emit) {
        await stat("/");
        sleep(200).then(() => emit(line, 1));
      },
    },
  ],
  ["cleanup", { map() {}, cleanup: (emit) => void sleep(200).then(() => emit("k", 1)) }],
  [
    "reduce",
    { map: (line, emit) => emit(line, 1), reduce: (key, _, ctx) => sleep(200).then(() => ctx.count("late")) && [key] },
  ],
])("work that is not awaited fails the run: %s", async (_name, job) => {
  await expect(runInMemory(job, files)).rejects.toThrow("Await the work");
});

test("work may be started in map and awaited in cleanup", async () => {
  const job = {
    setup: () => [],
    map: (line, emit, { state }) => void state.push(stat("/").then(() => emit(line, null))),
    cleanup: (_emit, { state }) => Promise.all(state),
  };
  expect((await runInMemory(job, files)).lines).toEqual(["x", "y"]);
});

test("a timeout that was cleared, and a promise that nothing will settle, are no work", async () => {
  const job = {
    async map(line, emit) {
      const timers = [];
      await Promise.race([stat("/"), new Promise((resolve) => timers.push(setTimeout(resolve, 60_000)))]);
      clearTimeout(timers[0]);
      emit(line, null);
    },
  };
  expect(await runInMemory(job, files)).toMatchObject({ lines: ["x", "y"], summary: { warnings: [] } });
});

test.each([
  ["run", "map: () => new Promise(() => {})", /in, byte 0: the job waits for a promise that can never settle/],
  ["run", "map() {}, setup: () => new Promise(() => {})", /never settle/],
  ["run", "map(line, emit) { [line].forEach(async (word) => { await stat('/'); emit(word, 1); }); }", /Await the work/],
  [
    "check",
    "map(line, emit) { [line].forEach(async (word) => { await stat('/'); emit(word, 1); }); }",
    /Await the work/,
  ],
])("%s fails, and says why, for %s", async (command, fields, message) => {
  const folder = folderWith({
    "job.ts": `import { stat } from "node:fs/promises"; export default { ${fields} };`,
    in: "x\n",
  });
  const { code, stderr } = await runCli([command, "job.ts", "in", ...(command === "run" ? ["-o", "out"] : [])], folder);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).not.toContain("node:internal");
});
