import { open } from "node:fs/promises";
import { dirname } from "node:path";
import pMap from "p-map";
import { codeOf, explainFileError } from "./errors.ts";

const OPEN_FILES = 4;

/** What is gone needs no syncing, and some systems cannot open or sync a folder. */
const HARMLESS = /^(ENOENT|EINVAL|EISDIR|EPERM|EACCES|ENOTSUP|EBADF)$/;

/** A file's name is on the disk only once its folder is, and so on up to the folder that holds `root`. */
export async function syncFiles(paths: readonly string[], root: string): Promise<void> {
  const all = new Set([dirname(root)]);
  for (const path of paths) for (let at = path; !all.has(at); at = dirname(at)) all.add(at);
  await pMap(all, syncFile, { concurrency: OPEN_FILES });
}

export async function syncFile(path: string): Promise<void> {
  try {
    const file = await open(path, "r");
    await file.sync().finally(() => file.close());
  } catch (error) {
    if (!HARMLESS.test(codeOf(error))) throw explainFileError(error, path);
  }
}
