import { AnyStore } from "./any-store.ts";
import type { Entry, Range } from "./store.ts";

/** What standard input is called in `ctx.file` and in messages, whatever the temporary file that holds it is called. */
export const STDIN_PATH = "/dev/stdin";

/** Any store, and standard input too if it has been saved to a file. */
export function storeWithStdin(stdinFile: string | undefined): AnyStore {
  return stdinFile === undefined ? new AnyStore() : new StdinStore(stdinFile);
}

class StdinStore extends AnyStore {
  readonly #file: string;

  constructor(file: string) {
    super();
    this.#file = file;
  }

  override async stat(path: string): Promise<Entry | undefined> {
    const entry = await super.stat(this.#real(path));
    return entry && { ...entry, path };
  }

  override read(path: string, range: Range): AsyncIterable<Buffer> {
    return super.read(this.#real(path), range);
  }

  #real(path: string): string {
    return path === STDIN_PATH ? this.#file : path;
  }
}
