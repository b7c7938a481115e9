import { randomBytes } from "node:crypto";
import { closeSync, mkdirSync, openSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { crc32 } from "node:zlib";
import type { OnOpen, Writer } from "../store.ts";
import { codeOf, explainFileError } from "./errors.ts";
import { PROCESS_TAG } from "./process-tag.ts";

/**
 * A draft is named after its process, a random number and its target. The last number says how many folders were made
 * for it, so that another thread can take them away again.
 */
const DRAFT_NAME = /^\.fanfold-[0-9a-f-]+\.(\d+)\.tmp$/;

function targetTag(target: string): string {
  return `-${crc32(basename(target)).toString(16)}.`;
}

export function isDraftOf(path: string, target: string): boolean {
  return isDraft(path) && basename(path).includes(targetTag(target));
}

export function isDraft(path: string): boolean {
  return DRAFT_NAME.test(basename(path));
}

/** The nearest folder above a draft that was there before it. */
export function rootOfDraft(draft: string): string {
  return join(dirname(draft), "../".repeat(Number(DRAFT_NAME.exec(basename(draft))![1])), ".");
}

/** Removes a folder and then its parents, as long as they are empty and below `root`. */
export function pruneFolders(folder: string, root: string): void {
  for (let at = folder; isBelow(at, root); at = dirname(at)) {
    try {
      rmdirSync(at);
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
  readonly #settle: (draft: string) => Result;
  readonly #onOpen: OnOpen | undefined;
  #path: string | undefined;
  #file: number | undefined;

  /** `settle` is given the draft's path once it is whole and closed. */
  constructor(target: string, settle: (draft: string) => Result, onOpen?: OnOpen) {
    this.#onOpen = onOpen;
    this.#target = target;
    this.#settle = settle;
  }

  write(chunk: Uint8Array): Promise<void> {
    return this.#use((file) => writeFileSync(file, chunk));
  }

  finish(): Promise<Result> {
    return this.#use((_file, path) => {
      this.#close();
      return this.#settle(path);
    });
  }

  async abort(): Promise<void> {
    const path = this.#path;
    if (path === undefined) return;
    for (const step of [() => this.#close(), () => unlinkSync(path)]) {
      try {
        step();
      } catch {
        // The failure that led here is the one to tell.
      }
    }
    pruneFolders(dirname(path), rootOfDraft(path));
  }

  /** The number is forgotten first, since the system may give it to another file at once. */
  #close(): void {
    const file = this.#file;
    this.#file = undefined;
    if (file !== undefined) closeSync(file);
  }

  async #use<T>(operation: (file: number, path: string) => T): Promise<T> {
    try {
      if (this.#path === undefined) {
        [this.#path, this.#file] = openDraft(this.#target);
        if (this.#onOpen) await this.#onOpen(basename(this.#path));
      }
      if (this.#file === undefined) throw new Error(`${this.#target} is no longer open for writing.`);
      return operation(this.#file, this.#path);
    } catch (error) {
      await this.abort();
      throw explainFileError(error, this.#target);
    }
  }
}

function openDraft(target: string): [path: string, file: number] {
  const folder = dirname(target);
  for (let attempt = 1; ; attempt++) {
    try {
      const first = mkdirSync(folder, { recursive: true });
      const made = first === undefined ? 0 : relative(dirname(first), folder).split(sep).length;
      const path = join(
        folder,
        `.fanfold-${PROCESS_TAG}-${randomBytes(8).toString("hex")}${targetTag(target)}${made}.tmp`,
      );
      return [path, openSync(path, "wx")];
    } catch (error) {
      // Another writer that gave up may have pruned the folder between the two calls.
      if (codeOf(error) !== "ENOENT" || attempt === 5) throw error;
    }
  }
}
