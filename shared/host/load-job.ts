import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire, SourceMap, type SourceMapping } from "node:module";
import { messageOf, RunError } from "../base/errors.ts";
import type { LoadedJob } from "./host.ts";
import { noteShippedFiles } from "./shipped-files.ts";

export const SOURCE_MAP = "//# sourceMappingURL=data:application/json;base64,";

/** Loads a bundle that `bundleJob` made. The path is absolute. */
export function loadJob(bundleFile: string): LoadedJob {
  const text = readFileSync(bundleFile, "utf8");
  const mapAt = text.lastIndexOf(SOURCE_MAP);
  noteShippedFiles(bundleFile, text);
  const trace = (error: unknown): string | undefined =>
    jobFrames(error, bundleFile, text.slice(mapAt + SOURCE_MAP.length));
  try {
    const job = createRequire(bundleFile)(bundleFile).default;
    return { job, hash: createHash("sha256").update(text.slice(0, mapAt)).digest("hex"), trace };
  } catch (error) {
    throw new RunError(`The job failed as it was loaded: ${messageOf(error)}`, { jobStack: trace(error) }, error);
  }
}

/** The source map is read only when something has gone wrong, so it costs a healthy run nothing. */
function jobFrames(error: unknown, bundleFile: string, encodedMap: string): string | undefined {
  const map = new SourceMap(JSON.parse(Buffer.from(encodedMap, "base64").toString()));
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    const frames = (cause.stack ?? "").split("\n").flatMap((frame): string[] => {
      const [, name, file, line, column] = /^\s+at (?:async )?(?:(.*?) \()?(.+):(\d+):(\d+)\)?$/.exec(frame) ?? [];
      if (file !== bundleFile) return [];
      const entry = map.findEntry(Number(line) - 1, Number(column) - 1) as SourceMapping;
      if (!entry.originalSource) return [];
      const place = `${entry.originalSource}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
      return [name ? `at ${name.replace(/^Object\./, "")} (${place})` : `at ${place}`];
    });
    if (frames.length > 0) return frames.join("\n");
  }
  return undefined;
}
