import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { FileStore } from "../../../shared/store/file/file-store.ts";
import { MemoryStore } from "../../../shared/store/memory-store.ts";
import type { Entry, Range, Writer } from "../../../shared/store/store.ts";

export const INPUT = "mem://input-bucket-with-a-generated-name-0123456789/logs";

export interface Input {
  readonly files: number;
  sizeOf(index: number): number;
}

/**
 * Holds a run's records for real. Its input files have names and sizes but no content. The lists of splits and specs
 * go to a folder, so that they do not count as the coordinator's memory.
 */
export class HollowStore extends MemoryStore {
  readonly #input: Input;
  readonly #folder: string;
  readonly #disk = new FileStore();

  constructor(input: Input, folder = tmpdir()) {
    super();
    this.#input = input;
    this.#folder = folder;
  }

  override create(path: string): Writer<void> {
    return this.#disk.create(join(this.#folder, basename(path)));
  }

  override read(path: string, range: Range): AsyncIterable<Buffer> {
    return this.#disk.read(join(this.#folder, basename(path)), range);
  }

  override async *list(folder: string): AsyncIterable<Entry> {
    if (folder !== INPUT) return yield* super.list(folder);
    for (let index = 0; index < this.#input.files; index++) {
      const path = `${INPUT}/2026/12/25/events-${String(index).padStart(8, "0")}.log`;
      // Through JSON, so that the strings are flat and unshared, like those that a listing gives.
      yield JSON.parse(
        JSON.stringify({ path, size: this.#input.sizeOf(index), version: String(index).padEnd(32, "f") }),
      );
    }
  }
}
