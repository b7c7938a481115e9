import { resolve } from "node:path";
import { RunError, UsageError } from "../api/errors.ts";
import { LIMITS } from "../api/limits.ts";
import { type Entry, isLocalFile, type Store } from "../store/store.ts";

export interface FoundFile extends Entry {
  /** The path below the folder that was named, or the file's own name. */
  readonly relative: string;
}

const HIDDEN = /(^|\/)[_.]/;
const GLOB = /[*?[{]/;

/** The files that a file name, folder or glob stands for, by name. A name that exists is never taken as a glob. */
export async function listInput(store: Store, given: string): Promise<FoundFile[]> {
  const path = isLocalFile(given) ? resolve(given) : given;
  let files = await fileOrFolder(store, path);
  if (files.length === 0 && GLOB.test(given)) {
    files = await (isLocalFile(path) ? localMatches(store, given) : remoteMatches(store, path));
  }
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}

async function fileOrFolder(store: Store, path: string): Promise<FoundFile[]> {
  const inFolder = (): Promise<FoundFile[]> => below(store, path.replace(/\/+$/, ""), () => true);
  if (/^\w+:\/\/[^/]*$|\/$/.test(path)) return inFolder();
  let file: Entry | undefined;
  try {
    file = await store.stat(path);
  } catch (error) {
    // A grant of `logs/*` does not cover the key `logs`, so S3 refuses to say whether that is a file.
    const files = error instanceof RunError ? await inFolder() : [];
    if (files.length === 0) throw error;
    return files;
  }
  return file ? [{ ...file, relative: path.slice(path.lastIndexOf("/") + 1) }] : inFolder();
}

async function below(store: Store, folder: string, wanted: (relative: string) => boolean): Promise<FoundFile[]> {
  const files: FoundFile[] = [];
  for await (const entry of store.list(folder)) {
    const relative = entry.path.slice(folder.length + 1);
    // The S3 console marks a folder with an empty object whose key ends in a slash.
    if (HIDDEN.test(relative) || entry.path.endsWith("/") || !wanted(relative)) continue;
    if (files.push({ path: entry.path, size: entry.size, version: entry.version, relative }) > LIMITS.inputFiles)
      throw tooManyFiles();
  }
  return files;
}

async function localMatches(store: Store, pattern: string): Promise<FoundFile[]> {
  const { glob } = await import("tinyglobby");
  const { base } = (await import("picomatch")).default.scan(pattern);
  const matches = await glob(pattern, { absolute: true, onlyFiles: false, expandDirectories: false });
  const found: FoundFile[][] = [];
  for (const match of matches) {
    if (!HIDDEN.test(match.slice(resolve(base).length))) found.push(await fileOrFolder(store, match));
  }
  return found.flat();
}

async function remoteMatches(store: Store, url: string): Promise<FoundFile[]> {
  const { default: picomatch } = await import("picomatch");
  const folder = url.slice(0, url.lastIndexOf("/", url.search(GLOB)));
  const pattern = url.slice(folder.length + 1);
  return below(store, folder, picomatch([pattern, `${pattern}/**`]));
}

export function tooManyFiles(): UsageError {
  return new UsageError(
    `The inputs hold more than the limit of ${LIMITS.inputFiles} files. Run the job on a part of them at a time.`,
  );
}
