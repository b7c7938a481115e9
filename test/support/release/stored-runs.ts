import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { type Execution, type StackDouble, startStackDouble } from "../stack-double.ts";

const FOLDER = join(import.meta.dirname, "../../fixtures/format-1/stack");

type Content = string | { base64: string };

/** What one run of the release left on a stack. The README beside the fixtures describes the fields. */
export interface StoredRun {
  id: string;
  request: { job: string; inputs: string[]; output: string; params?: Record<string, string> };
  execution?: Execution;
  objects: Record<string, Content>;
  metadata: Record<string, Record<string, string>>;
  uploads: { id: string; name: string; metadata: Record<string, string>; data: Content }[];
  status: { state: string; [field: string]: unknown };
  result?: Record<string, Content>;
}

export const STORED_RUNS: Record<string, StoredRun> = Object.fromEntries(
  readdirSync(FOLDER)
    .sort()
    .map((name) => [name.replace(".json", ""), JSON.parse(readFileSync(join(FOLDER, name), "utf8"))]),
);

export function bytesOf(content: Content): Buffer {
  return typeof content === "string" ? Buffer.from(content) : Buffer.from(content.base64, "base64");
}

/** Compressed bytes depend on the version of zlib, so a gzip part is compared by what it holds. */
export function textOf(name: string, bytes: Buffer): string {
  return (name.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
}

/** A stack that holds what these runs left. */
export async function stackWith(...runs: StoredRun[]): Promise<StackDouble> {
  const stack = await startStackDouble([...new Set(runs.map(({ request }) => request.job))]);
  for (const { id, execution, objects, metadata, uploads } of runs.toSorted((a, b) => a.id.localeCompare(b.id))) {
    if (execution) stack.executions.set(id, { ...execution });
    for (const [name, content] of Object.entries(objects))
      stack.call("PUT", name, "", bytesOf(content), metadata[name]);
    for (const upload of uploads) {
      stack.call("POST", upload.name, "uploads", undefined, upload.metadata);
      const [newId, opened] = [...stack.model.uploads].at(-1)!;
      stack.model.uploads.delete(newId);
      stack.model.uploads.set(upload.id, opened);
      stack.call("PUT", upload.name, `uploadId=${upload.id}&partNumber=1`, bytesOf(upload.data));
    }
    const line = { timestamp: "2026-01-01T00:00:00.000Z", level: "INFO", run: id };
    for (const service of ["map", "reduce"]) {
      stack.logLines.push({ ...line, service, task: `stage-0/${service}-00000`, message: "Task committed" });
    }
  }
  return stack;
}
