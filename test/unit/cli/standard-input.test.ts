import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { ended, startCli } from "../../support/cli.ts";
import { folderWith } from "../../support/folder.ts";

const FILES = {
  "place.ts": `export default { map(line, emit, ctx) { if (line === "!") throw new Error("no"); emit(line, ctx.file); } };`,
  "named.ts": `import { csv, text } from "fanfold";
    export default { input: { users: csv(), notes: text() }, map: ({ from, record }, emit) => emit(from, record.id ?? record) };`,
  "notes.txt": "n\n",
};

function start(args) {
  const temp = folderWith();
  const child = startCli(args.split(" "), folderWith(FILES), { TMPDIR: temp });
  return { child, temp, result: ended(child).then((result) => ({ ...result, leftovers: readdirSync(temp) })) };
}

test.each([
  ["run place.ts - -o - --split-size 2", "b\na\n", { code: 0, stdout: "a\t/dev/stdin\nb\t/dev/stdin\n" }],
  ["run place.ts - -o -", "", { code: 0, stdout: "" }],
  [
    "run place.ts - -o -",
    "a\n!\n",
    { code: 1, stderr: expect.stringContaining("/dev/stdin, byte 2: no\n    Record: !") },
  ],
  ["run named.ts users=- notes.txt -o -", "id\n7\n", { code: 0, stdout: "notes\tn\nusers\t7\n" }],
  ["check place.ts -", "a\nb\n", { code: 0, stderr: expect.stringContaining("2 records") }],
  ["plan place.ts -", "a\nb\n", { code: 0, stdout: expect.stringContaining("/dev/stdin (4 B)") }],
])("%s reads standard input: %j", async (args, input, expected) => {
  const { child, result } = start(args);
  child.stdin.end(input);
  expect(await result).toMatchObject({ ...expected, leftovers: [] });
});

test.each(["run place.ts - -o -", "check place.ts -"])(
  "Ctrl-C while %s waits for input leaves nothing",
  async (args) => {
    const { child, temp, result } = start(args);
    await vi.waitUntil(() => readdirSync(temp, { recursive: true }).length > 1, { timeout: 60_000 });
    child.kill("SIGINT");
    expect((await result).leftovers).toEqual([]);
    expect(child.signalCode ?? child.exitCode).toBe(args.startsWith("run") ? 130 : "SIGINT");
  },
);
