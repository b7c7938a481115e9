import { type BigIntStats, fstatSync, readSync, renameSync, statSync } from "node:fs";
import { link, lstat, open, readdir, readFile, rename, stat, unlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import pMap, { pMapIterable } from "p-map";
import { MB } from "../api/limits.ts";
import { changedFile, lostStagedFile, missingFile, refusal } from "./errors.ts";
import { Draft, isDraft, pruneFolders, rootOfDraft } from "./file-draft.ts";
import { codeOf, ifPresent } from "./file-errors.ts";
import { type Entry, type Range, type Requests, type Store, type Writer, writeAll } from "./store.ts";

const CHUNK_BYTES = MB;
const AT_ONCE = { concurrency: 16 };

/** The local file system. Writes are atomic against a dying process, but are not synced against a power cut. */
export class FileStore implements Store {
  readonly requests: Requests = { reads: 0, writes: 0 };

  async stat(path: string): Promise<Entry | undefined> {
    const stats = await statOf(path);
    if (!stats || stats.isDirectory()) return undefined;
    if (stats.isFile()) return entryOf(path, stats);
    throw refusal(path, "a pipe or a device cannot be read in splits. Save its content to a file first.", undefined);
  }

  async *list(folder: string): AsyncIterable<Entry> {
    for await (const entry of walk(folder, [])) if (!isDraft(entry.path)) yield entry;
  }

  get(path: string): Promise<Buffer | undefined> {
    return ifPresent(path, readFile(path));
  }

  async *read(path: string, range: Range): AsyncIterable<Buffer> {
    if (range.start >= range.end) return;
    const file = await ifPresent(path, open(path));
    if (!file) throw missingFile(path);
    try {
      for (let start = range.start; start < range.end; ) {
        const chunk = readChunk(file.fd, path, { ...range, start });
        start += chunk.length;
        yield chunk;
      }
    } finally {
      await file.close();
    }
  }

  put(path: string, data: Uint8Array): Promise<void> {
    return writeAll(this.create(path), data);
  }

  putIfAbsent(path: string, data: Uint8Array): Promise<void> {
    const writer = new Draft(path, async (draft) => {
      // Unlike a rename, a link refuses to replace a file.
      await link(draft, path).catch((error: unknown) => {
        if (codeOf(error) !== "EEXIST") throw error;
      });
      await ifPresent(draft, unlink(draft));
    });
    return writeAll(writer, data);
  }

  putIfUnchanged(path: string, data: Uint8Array, version: string): Promise<void> {
    const writer = new Draft(path, async (draft) => {
      // A file system has no conditional rename. Synchronous calls leave another process only microseconds between.
      const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
      if (stats && versionOf(stats) === version) renameSync(draft, path);
      else await unlink(draft);
    });
    return writeAll(writer, data);
  }

  create(path: string): Writer<void> {
    return new Draft(path, (draft) => rename(draft, path));
  }

  stage(path: string): Writer<string> {
    return new Draft(path, async (draft) => `${basename(draft)} ${versionOf(await stat(draft, { bigint: true }))}`);
  }

  async publish(path: string, ticket: string): Promise<void> {
    const [name, version] = ticket.split(" ") as [string, string];
    const renamed = await ifPresent(
      path,
      rename(join(dirname(path), name), path).then(() => true),
    );
    // A rename keeps the version, which is how a repeat knows its own file.
    if (!renamed && (await this.stat(path))?.version !== version) throw lostStagedFile(path);
  }

  async abandon(folder: string): Promise<void> {
    const drafts: string[] = [];
    for await (const { path } of walk(folder, [])) if (isDraft(path)) drafts.push(path);
    await this.remove(drafts, folder);
    for (const draft of drafts) await pruneFolders(dirname(draft), rootOfDraft(draft));
  }

  async remove(paths: readonly string[], root?: string): Promise<void> {
    await pMap(paths, (path) => ifPresent(path, unlink(path)), AT_ONCE);
    if (root === undefined) return;
    for (const folder of new Set(paths.map((path) => dirname(path)))) await pruneFolders(folder, root);
  }
}

/**
 * The version is checked after each read, since a file can be rewritten in place at any moment. The system reads ahead
 * by itself, so handing the call to another thread would only add the cost of waking it.
 */
function readChunk(file: number, path: string, { start, end, version }: Range): Buffer {
  const chunk = Buffer.allocUnsafeSlow(Math.min(CHUNK_BYTES, end - start));
  const bytesRead = readSync(file, chunk, 0, chunk.length, start);
  const changed = version !== undefined && versionOf(fstatSync(file, { bigint: true })) !== version;
  if (changed || bytesRead === 0) throw changedFile(path);
  return chunk.subarray(0, bytesRead);
}

/** Follows symbolic links, except back into a folder that the walk is inside. */
async function* walk(folder: string, inside: readonly string[]): AsyncIterable<Entry> {
  const own = await statOf(folder);
  if (!own?.isDirectory()) return;
  const identity = `${own.dev}:${own.ino}`;
  if (inside.includes(identity)) return;
  const paths = ((await ifPresent(folder, readdir(folder))) ?? []).map((name) => join(folder, name));
  for await (const [path, stats] of pMapIterable(paths, inspect, AT_ONCE)) {
    if (stats?.isDirectory()) yield* walk(path, [...inside, identity]);
    else if (stats?.isFile() || stats?.isSymbolicLink()) yield entryOf(path, stats);
  }
}

/** A broken link is listed as itself, so that reading it fails aloud where skipping it would lose input in silence. */
async function inspect(path: string): Promise<[string, BigIntStats | undefined]> {
  const stats = await stat(path, { bigint: true }).catch(() => ifPresent(path, lstat(path, { bigint: true })));
  return [path, stats];
}

function statOf(path: string): Promise<BigIntStats | undefined> {
  return ifPresent(path, stat(path, { bigint: true }));
}

function entryOf(path: string, stats: BigIntStats): Entry {
  return { path, size: Number(stats.size), version: versionOf(stats) };
}

function versionOf({ size, mtimeNs, ino }: BigIntStats): string {
  return [size, mtimeNs, ino].map((part) => part.toString(36)).join("-");
}
