import type { Piece } from "./reader.ts";

/** Pieces come in the order of their files, a few at a time. */
const FILES_KEPT = 64;

/** What a reader has learned of a file from one piece, kept for the file's other pieces. A failure is not kept. */
export class FileMemo<Value> {
  private readonly known = new Map<string, Promise<Value>>();

  of({ path, version }: Piece, learn: () => Promise<Value>): Promise<Value> {
    const key = `${version} ${path}`;
    let value = this.known.get(key);
    if (!value) {
      value = learn();
      this.known.set(key, value);
      value.catch(() => this.known.delete(key));
      if (this.known.size > FILES_KEPT) this.known.delete(this.known.keys().next().value!);
    }
    return value;
  }
}
