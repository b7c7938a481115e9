import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import type { DeployedStack, Files } from "./deployed-stack.ts";

export function filesIn(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const files = names.filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name))]));
}

export const partsIn = (folder: string) =>
  Object.fromEntries(Object.entries(filesIn(folder)).filter(([name]) => name[0] !== "_"));

/** Runs a job by upload and on this machine, where it is not split, and expects the same parts of both. */
export async function runBoth(
  stack: DeployedStack,
  job: string,
  files: Files,
  settings: { reducers?: number; [name: string]: unknown } = {},
  file = job,
) {
  const folder = mkdtempSync(join(tmpdir(), "fanfold-test-"));
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, "in", name)), { recursive: true });
    writeFileSync(join(folder, "in", name), data);
  }
  const flags = settings.reducers ? ["--reducers", String(settings.reducers)] : [];
  await promisify(execFile)("node", [
    "dist/cli.cjs",
    "run",
    file,
    join(folder, "in"),
    "-o",
    join(folder, "out"),
    ...flags,
  ]);
  const local = partsIn(join(folder, "out"));
  rmSync(folder, { recursive: true });

  const result = await stack.runBatch(job, files, { settings });
  expect(result.failure).toBeUndefined();
  expect(result.text).not.toBe("");
  expect(result.parts).toEqual(local);
  return result;
}
