import { RunError } from "../base/errors.ts";
import type { Store } from "../store/store.ts";
import { FORMAT_VERSION } from "./versions.ts";

/** One versioned JSON file. */
export class JsonRecord<Content extends object> {
  readonly path: string;
  private readonly store: Store;

  constructor(store: Store, path: string) {
    this.store = store;
    this.path = path;
  }

  async get(): Promise<Content | undefined> {
    const bytes = await this.store.get(this.path);
    if (!bytes) return undefined;
    const { formatVersion, ...content } = this.parse(bytes);
    if (formatVersion === FORMAT_VERSION) return content as Content;
    throw new RunError(
      `${this.path} has format version ${formatVersion}, and this Fanfold reads ${FORMAT_VERSION}. Upgrade Fanfold.`,
    );
  }

  async need(): Promise<Content> {
    const content = await this.get();
    if (content) return content;
    throw new RunError(`${this.path} is missing. If the run's records have expired, start a new run.`);
  }

  put(content: Content): Promise<void> {
    return this.store.put(this.path, this.encode(content));
  }

  /** Writes unless another has, and gives whichever was first. */
  async claim(content: Content): Promise<Content> {
    await this.store.putIfAbsent(this.path, this.encode(content));
    return this.need();
  }

  encode(content: Content): Buffer {
    // What people open is indented; what only the engine reads can be large.
    const indent = /\/_\w+\.json$/.test(this.path) ? 2 : 0;
    return Buffer.from(`${JSON.stringify({ formatVersion: FORMAT_VERSION, ...content }, null, indent)}\n`);
  }

  private parse(bytes: Buffer): { formatVersion?: unknown } {
    try {
      return JSON.parse(bytes.toString());
    } catch (error) {
      throw new RunError(`${this.path} is not JSON that Fanfold wrote. Move it away.`, { file: this.path }, error);
    }
  }
}
