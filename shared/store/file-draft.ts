import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { type FileHandle, mkdir, open, rmdir, unlink } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";
import { codeOf, explainFileError } from "./file-errors.ts";
import type { Writer } from "./store.ts";

/** The number says how many folders were made for the draft, so that another thread can take them away again. */
const DRAFT_NAME = /^\.fanfold-[0-9a-f-]{36}\.(\d+)\.tmp$/;

export function isDraft(path: string): boolean {
  return DRAFT_NAME.test(basename(path));
}

/** The nearest folder above a draft that was there before it. */
export function rootOfDraft(draft: string): string {
  return join(dirname(draft), "../".repeat(Number(DRAFT_NAME.exec(basename(draft))![1])), ".");
}

/** Removes a folder and then its parents, as long as they are empty and below `root`. */
export async function pruneFolders(folder: string, root: string): Promise<void> {
  for (let at = folder; isBelow(at, root); at = dirname(at)) {
    try {
      await rmdir(at);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") return;
    }
  }
}

function isBelow(path: string, root: string): boolean {
  const [first] = relative(root, path).split(sep);
  return first !== "" && first !== "..";
}

/** A file being written under a hidden name beside its target, from where a rename is atomic. */
export class Draft<Result> implements Writer<Result> {
  readonly #target: string;
  readonly #settle: (draft: string) => Promise<Result>;
  #opened: Promise<{ path: string; file: FileHandle }> | undefined;

  /** `settle` is given the draft's path once it is whole and closed. */
  constructor(target: string, settle: (draft: string) => Promise<Result>) {
    this.#target = target;
    this.#settle = settle;
  }

  /** The bytes only go to the system's cache, which takes less than handing them to another thread. */
  write(chunk: Uint8Array): Promise<void> {
    return this.#use(async (file) => writeFileSync(file.fd, chunk));
  }

  finish(): Promise<Result> {
    return this.#use(async (file, path) => {
      await file.close();
      return this.#settle(path);
    });
  }

  async abort(): Promise<void> {
    const opened = await this.#opened?.catch(() => undefined);
    if (!opened) return;
    await Promise.allSettled([opened.file.close()]);
    await Promise.allSettled([unlink(opened.path)]);
    await pruneFolders(dirname(opened.path), rootOfDraft(opened.path));
  }

  async #use<T>(operation: (file: FileHandle, path: string) => Promise<T>): Promise<T> {
    try {
      this.#opened ??= openDraft(dirname(this.#target));
      const { file, path } = await this.#opened;
      return await operation(file, path);
    } catch (error) {
      await this.abort();
      throw explainFileError(error, this.#target);
    }
  }
}

async function openDraft(folder: string): Promise<{ path: string; file: FileHandle }> {
  for (let attempt = 1; ; attempt++) {
    try {
      const first = await mkdir(folder, { recursive: true });
      const made = first === undefined ? 0 : relative(dirname(first), folder).split(sep).length;
      const path = join(folder, `.fanfold-${randomUUID()}.${made}.tmp`);
      return { path, file: await open(path, "wx") };
    } catch (error) {
      // Another writer that gave up may have pruned the folder between the two calls.
      if (codeOf(error) !== "ENOENT" || attempt === 5) throw error;
    }
  }
}
