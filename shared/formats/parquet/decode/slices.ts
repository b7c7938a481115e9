import type { OpenChunk } from "./fetch.ts";
import { countNulls, NO_LEVELS, type Page, Pages } from "./pages.ts";
import type { Leaf } from "./schema.ts";
import type { Arena, Stored } from "./typed-arrays.ts";
import { entriesOf, joined } from "./typed-arrays.ts";

/** What one leaf of the schema holds for some whole rows. An entry is null where its definition level is below the leaf's. */
export interface Slice extends Stored {
  readonly repetitions: Uint8Array;
  readonly definitions: Uint8Array;
}

/** Cuts a chunk into slices of rows, wherever its pages end. It holds one page at a time. */
export class ChunkSlicer {
  private readonly pages: Pages;
  private readonly leaf: Leaf;
  private readonly arena: Arena;
  private page: Page | undefined;
  private entry = 0;
  /** The last dictionary that was needed with a null at its end. */
  private nullable: { readonly of: ArrayLike<unknown>; readonly values: readonly unknown[] } | undefined;

  constructor(open: OpenChunk, leaf: Leaf, arena: Arena) {
    this.arena = arena;
    this.pages = new Pages(open, leaf);
    this.leaf = leaf;
  }

  /** Its values last until the arena is reset. */
  async next(rows: number): Promise<Slice> {
    const repeated = this.leaf.maxRepetition > 0;
    const parts: Slice[] = [];
    let left = rows;
    // A row with a list may go on in the next page, so it is whole only once the next row or the chunk's end is seen.
    while (left > 0 || repeated) {
      if (!this.page) {
        this.page = await this.pages.next();
        this.entry = 0;
        if (!this.page) break;
      }
      const { count, repetitions } = this.page;
      let end = this.entry;
      if (repeated) {
        for (; end < count && (left > 0 || repetitions[end] !== 0); end++) if (repetitions[end] === 0) left--;
      } else {
        end = Math.min(count, end + left);
        left -= end - this.entry;
      }
      parts.push(this.takeEntries(this.page, end));
      if (end < count) break;
      this.page = undefined;
    }
    if (left > 0) throw new Error(`column ${this.leaf.name} is shorter than its row group`);
    return parts.length === 1 ? parts[0]! : joinSlices(parts, this.arena);
  }

  private takeEntries(page: Page, end: number): Slice {
    const { leaf, entry: start } = this;
    this.entry = end;
    const definitions = page.definitions.subarray(start, end);
    const repetitions = leaf.maxRepetition > 0 ? page.repetitions.subarray(start, end) : NO_LEVELS;
    const nulls = page.hasNulls ? countNulls(definitions, leaf) : 0;
    const stored = page.nextValues(end - start - nulls, this.arena);
    const { dictionary } = page;
    if (dictionary && nulls === 0)
      return { values: dictionary, indexes: stored as Int32Array, repetitions, definitions };
    if (dictionary) {
      if (this.nullable?.of !== dictionary)
        this.nullable = { of: dictionary, values: [...Array.from(dictionary), null] };
      const indexes = this.arena.take(Int32Array, end - start);
      for (let at = 0, next = 0; at < indexes.length; at++)
        indexes[at] = definitions[at] === leaf.maxDefinition ? (stored[next++] as number) : dictionary.length;
      return { values: this.nullable.values, indexes, repetitions, definitions };
    }
    if (nulls === 0) return { values: stored, indexes: undefined, repetitions, definitions };
    const values = new Array<unknown>(end - start);
    for (let at = 0, next = 0; at < values.length; at++) {
      values[at] = definitions[at] === leaf.maxDefinition ? stored[next++] : null;
    }
    return { values, indexes: undefined, repetitions, definitions };
  }
}

function joinSlices(parts: readonly Slice[], arena: Arena): Slice {
  const isIndexed = parts.every(({ values, indexes }) => indexes && values === parts[0]!.values);
  const entries = joined(
    parts.map((part) => (isIndexed ? part.indexes! : entriesOf(part, arena))),
    arena,
  );
  return {
    values: isIndexed ? parts[0]!.values : entries,
    indexes: isIndexed ? (entries as Int32Array) : undefined,
    repetitions: Buffer.concat(parts.map(({ repetitions }) => repetitions)),
    definitions: Buffer.concat(parts.map(({ definitions }) => definitions)),
  };
}
