import { tmpdir } from "node:os";
import type { Exported } from "../../shared/api/job.ts";
import { summaryRecord } from "../../shared/ledger/output/output-files.ts";
import type { RunRequest } from "../../shared/ledger/request.ts";
import type { Host } from "../../shared/seams/host.ts";
import { MemoryStore } from "../../shared/store/memory-store.ts";
import { runInProcess } from "./run-in-process.ts";

/** Runs a job on files below `mem://in`, and gives its summary and the text of each file that it wrote. */
export async function runInMemory(
  job: Exported,
  files: Record<string, string | Buffer>,
  request: Partial<Omit<RunRequest, "job" | "output">> = {},
  limits: Pick<Host, "diskBytes"> = {},
) {
  const store = new MemoryStore();
  for (const [name, content] of Object.entries(files)) await store.put(`mem://in/${name}`, Buffer.from(content));
  await runInProcess({ store, tempDir: tmpdir(), ...limits }, "mem://runs/1", job, {
    inputs: ["mem://in"],
    output: "mem://out",
    ...request,
  });
  const summary = await summaryRecord(store, "mem://out").need();
  const written: Record<string, string> = {};
  for (const { name } of summary.files) written[name] = String(await store.get(`mem://out/${name}`));
  const parts = Object.keys(written)
    .filter((name) => name.startsWith("part-"))
    .sort()
    .map((name) => written[name]!);
  return { store, summary, counters: summary.counters, written, parts, lines: parts.join("").split("\n").slice(0, -1) };
}
