import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { cachedDataVersionTag } from "node:v8";
import { Script } from "node:vm";
import { threadId } from "node:worker_threads";
import { crc32 } from "node:zlib";

/** A cache is written again when it is this old, and then also has the functions that the latest run needed. */
const REFRESH_MS = 10 * 60_000;

export interface CachedBundle<Exports> {
  readonly exports: Exports;
  /** Stores the bytecode so far. Call it when the work is done. */
  keep(): void;
}

/**
 * Loads one of Fanfold's own bundles with the bytecode of an earlier run, which takes a third off a small run. Node has
 * this built in only from version 22. The cache lies beside the bundle, so only who could change that can change it.
 */
export function loadCached<Exports>(file: string): CachedBundle<Exports> {
  const source = readFileSync(file);
  // V8 itself only compares the source's length.
  const cacheFile = join(dirname(file), "code-cache", `${basename(file)}-${crc32(source)}-${cachedDataVersionTag()}`);
  const cached = attempt(() => ({ writtenAt: statSync(cacheFile).mtimeMs, data: checked(readFileSync(cacheFile)) }));
  const script = new Script(Module.wrap(source.toString()), { filename: file, cachedData: cached?.data });
  const module = { exports: {} };
  script.runInThisContext()(module.exports, createRequire(file), module, file, dirname(file));
  const write = (): void => {
    const draft = `${cacheFile}.${process.pid}-${threadId}`;
    mkdirSync(dirname(cacheFile), { recursive: true });
    writeFileSync(draft, withChecksum(script.createCachedData()));
    renameSync(draft, cacheFile);
  };
  const isFresh = cached?.data && !script.cachedDataRejected && Date.now() - cached.writtenAt < REFRESH_MS;
  return { exports: module.exports as Exports, keep: () => void (isFresh || attempt(write)) };
}

/** V8 would run damaged bytecode. */
function withChecksum(data: Buffer): Buffer {
  return Buffer.concat([data, Buffer.from(Uint32Array.of(crc32(data)).buffer)]);
}

function checked(stored: Buffer): Buffer | undefined {
  const data = stored.subarray(0, -4);
  return crc32(data) === stored.readUInt32LE(data.length) ? data : undefined;
}

/** With no cache, or no right to write one, a run only starts more slowly. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
