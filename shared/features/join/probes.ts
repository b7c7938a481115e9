import type { Key } from "../../api/key.ts";
import { KB } from "../../base/units.ts";
import { Span } from "../../shuffle/codec/bytes.ts";
import { KeyWriter } from "../../shuffle/codec/key-writer.ts";
import { hashOf, type JoinTable, MOST_PROBES } from "./join-table.ts";

/** Rows that wait to be sought in a table that is larger than the cache. Together they wait for memory about once. */
export class Probes {
  private count = 0;
  private readonly rows = new Array<unknown>(MOST_PROBES).fill(undefined);
  private readonly table: JoinTable;
  private readonly keys = new KeyWriter({});
  private readonly encoded = Span.allocate(KB);
  /** Where each row's key ends, after a 0. A row that has none adds no bytes. */
  private readonly ends = new Int32Array(MOST_PROBES + 1);
  private readonly hashes = new Int32Array(MOST_PROBES);

  constructor(table: JoinTable) {
    this.table = table;
  }

  /** Returns whether the queue is now full. Throws if it is no key. */
  add(row: unknown, key: Key | undefined): boolean {
    const { encoded, count } = this;
    const start = encoded.at;
    if (key !== undefined) this.keys.write(encoded, key);
    this.hashes[count] = hashOf(encoded, start, encoded.at);
    this.ends[count + 1] = encoded.at;
    this.rows[count] = row;
    return ++this.count === MOST_PROBES;
  }

  /** Gives each row to `take`, with the place of its entry for `JoinTable.open`. */
  drain(take: (row: unknown, header: number) => void): void {
    const { table, rows, encoded, ends, hashes, count } = this;
    this.count = 0;
    encoded.at = 0;
    table.prefetch(hashes, count);
    for (let turn = 0; turn < count; turn++)
      take(rows[turn], table.findEncoded(encoded, ends[turn]!, ends[turn + 1]!, hashes[turn]!));
  }
}
