import { type Identity, identity } from "../../api/aggregators/identity.ts";
import type { Key } from "../../api/key.ts";
import { RunError } from "../../base/errors.ts";
import { KB, MB } from "../../base/units.ts";
import { Span } from "../../shuffle/codec/bytes.ts";
import type { SegmentRange } from "../../shuffle/codec/segment.ts";
import type { Groups } from "../../shuffle/merge/groups.ts";
import { asLostSide, type OpenSide } from "./sorted-side.ts";

/** A side is chosen by the size of its files, and compressed ones can hold far more than they seem to. */
const MOST_BYTES = 512 * MB;
/** About what V8 needs for an entry of a Map, beside the characters of its key. */
const KEY_BYTES = 96;

/** The table of this process's last task. Job code gets only copies of its values, so it cannot have changed. */
let kept: { readonly segments: string; readonly table: JoinTable } | undefined;

export async function tableOf(segments: readonly SegmentRange[], open: OpenSide): Promise<JoinTable> {
  const name = JSON.stringify(segments);
  if (kept?.segments === name) return kept.table;
  kept = undefined;
  try {
    const side = await open(segments);
    try {
      kept = { segments: name, table: new JoinTable(side.groups) };
      return kept.table;
    } finally {
      side.close();
    }
  } catch (error) {
    throw asLostSide(error);
  }
}

/** The small side of a join in the map. The values of each key lie together, encoded. */
export class JoinTable {
  private readonly numbers = new Map<Identity, number>();
  /** Where the values of each key begin, and where the last end. */
  private readonly starts = [0];
  private readonly values = Span.allocate(KB);

  constructor(groups: Groups) {
    const { numbers, starts, values } = this;
    const { cursor } = groups;
    for (let keyBytes = 0; groups.next(); starts.push(values.at)) {
      numbers.set(identity(groups.key()), numbers.size);
      keyBytes += KEY_BYTES + groups.keyBytes;
      while (groups.nextRecord()) {
        values.append(cursor.block, cursor.valueAt, cursor.end);
        if (keyBytes + values.at > MOST_BYTES) throw tooLarge();
      }
    }
  }

  /** Which key of the table it is, if any. */
  find(key: Key): number | undefined {
    return this.numbers.get(identity(key));
  }

  /** Where the values of that key begin. They end where those of the next begin. */
  startOf(number: number): number {
    return this.starts[number]!;
  }

  /** Each reader needs its own place in the values. */
  newReader(): Span {
    return new Span(this.values.bytes);
  }
}

function tooLarge(): RunError {
  return new RunError(
    `The small side of the join unpacks to more than the ${MOST_BYTES / MB} MB that a map may hold. Give join() method: "shuffle".`,
  );
}
