import type { Key } from "../../api/key.ts";
import { messageOf } from "../../base/errors.ts";
import { Span, sameBytes } from "../codec/bytes.ts";
import { describeKey, readKey, WHOLE_KEY } from "../codec/key-reader.ts";
import { type KeyTypes, readKeyTypes, skipKeyTypes, withKeyTypes } from "../codec/key-types.ts";
import { type Blocks, Cursor } from "../codec/records.ts";
import type { KeyRange } from "../codec/segment-index.ts";
import { readValue } from "../codec/value-reader.ts";
import { clipped } from "./clip.ts";
import { mergedBlocks } from "./merge.ts";

/** Merges sorted sources and steps through their groups, holding one record at a time. */
export class Groups {
  /** All the records, for a caller that takes them whole and never steps. */
  readonly blocks: Blocks;
  /** Stands on the current record. */
  readonly cursor: Cursor;
  /** The current group's key, encoded, from 0 to `keyBytes`. */
  readonly encodedKey = Span.allocate(256);
  keyBytes = 0;
  /** A group's key has the types of its first record's. */
  types: KeyTypes = 0;
  /** How many groups have begun. */
  count = 0;
  /** How many of the current group's records have been read. */
  records = 0;
  private readonly elements: number;
  private decoded: Key | undefined = undefined;
  private inGroup = false;
  private more = true;

  constructor(sources: readonly Blocks[], groupBy: number = WHOLE_KEY, range?: KeyRange) {
    const merged = mergedBlocks(sources);
    this.blocks = range?.from || range?.to ? clipped(merged, range) : merged;
    this.cursor = new Cursor(this.blocks);
    this.elements = groupBy;
  }

  /** Moves to the next group, past whatever is left of this one. */
  next(): boolean {
    if (this.count === 0) this.more = this.cursor.next();
    else this.skipRest();
    if (this.more) this.begin();
    return this.more;
  }

  /** Begins a group at the record that the cursor stands on. */
  begin(): void {
    const { block, keyAt, valueAt } = this.cursor;
    let end = valueAt;
    this.decoded = undefined;
    this.types = readKeyTypes(block, valueAt);
    if (this.elements !== WHOLE_KEY) {
      block.at = keyAt;
      this.decoded = withKeyTypes(readKey(block, this.elements), this.types);
      end = block.at;
    }
    this.encodedKey.at = 0;
    this.encodedKey.append(block, keyAt, end);
    this.keyBytes = end - keyAt;
    this.count++;
    this.records = 0;
    this.inGroup = true;
  }

  /** Moves `cursor` to the group's next record. */
  nextRecord(): boolean {
    if (!this.inGroup) return false;
    if (this.records > 0) {
      this.more = this.cursor.next();
      const { block, keyAt, valueAt } = this.cursor;
      // No element is the start of another, so a key that begins with the group's bytes is in the group.
      const { keyBytes } = this;
      this.inGroup = this.more && keyAt + keyBytes <= valueAt && sameBytes(block, keyAt, this.encodedKey, keyBytes);
      if (!this.inGroup) return false;
    }
    this.records++;
    return true;
  }

  /** Leaves the current group unread, and gives its encoded key. */
  leave(): Buffer {
    this.inGroup = false;
    return Buffer.from(this.encodedKey.bytes.subarray(0, this.keyBytes));
  }

  skipRest(): void {
    while (this.nextRecord());
  }

  /** Ask before reading the group's records. */
  key(): Key {
    if (this.decoded !== undefined) return this.decoded;
    const { block, keyAt } = this.cursor;
    block.at = keyAt;
    return withKeyTypes(readKey(block, WHOLE_KEY), this.types);
  }

  /** The current record's whole key. Its value may be half read. */
  recordKey(): Key {
    const { block, keyAt, valueAt } = this.cursor;
    const { at } = block;
    block.at = keyAt;
    const key = withKeyTypes(readKey(block, WHOLE_KEY), readKeyTypes(block, valueAt));
    block.at = at;
    return key;
  }

  /** The group's key at any time, whatever job code has done to its copy. */
  freshKey(): Key {
    this.encodedKey.at = 0;
    return withKeyTypes(readKey(this.encodedKey, this.elements), this.types);
  }

  /** The current record's value. */
  value(): unknown {
    const { block, valueAt } = this.cursor;
    block.at = valueAt;
    return readValue(block);
  }

  /** The current record's block, moved to its value. */
  atValue(): Span {
    const { block, valueAt } = this.cursor;
    skipKeyTypes(block, valueAt);
    return block;
  }

  values(read: (from: Span) => unknown = readValue): Iterable<unknown> {
    return new Values(this, read);
  }

  /** Names the current key in an error of job code. An error from reading is left as it is. */
  blame(error: unknown, culprit: string): unknown {
    return error !== undefined && error === this.cursor.failure ? error : errorForKey(error, culprit, this.freshKey());
  }
}

export function errorForKey(error: unknown, culprit: string, key: unknown): Error {
  const named = new Error(`${culprit} failed for the key ${describeKey(key)}: ${messageOf(error)}`, { cause: error });
  if (error instanceof Error) named.stack = error.stack;
  return named;
}

/** It has no `return`, so a loop that is left early can be followed by another over the rest. */
class Values implements IterableIterator<unknown> {
  private readonly groups: Groups;
  private readonly read: (from: Span) => unknown;
  private readonly group: number;
  private isSpent = false;

  constructor(groups: Groups, read: Values["read"]) {
    this.read = read;
    this.groups = groups;
    this.group = groups.count;
  }

  next(): IteratorResult<unknown> {
    const { groups } = this;
    if (groups.count !== this.group) {
      throw new Error("a key's values were read after its call had ended. To keep them, copy them: [...values].");
    }
    const found = groups.nextRecord();
    this.isSpent = !found;
    return { done: !found, value: found ? this.read(groups.atValue()) : undefined } as IteratorResult<unknown>;
  }

  [Symbol.iterator](): this {
    if (this.isSpent)
      throw new Error("a key's values were read a second time, which finds none. Copy them first: [...values].");
    return this;
  }
}
