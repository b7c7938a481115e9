import { KB } from "../../base/units.ts";
import { MAX_INLINE } from "../codec/value-tags.ts";
import { OVERSHOOT, type SortBuffer } from "./sort-buffer.ts";

/** With its tag and its end, such a key has a short header. */
const MAX_KEY_LENGTH = 250;
/** In place of a value's length. */
const NULL = 255;
/** What a record takes beside its text: the header, the key's tag and end, and the value's tag. */
const FRAME_BYTES = 5;

/**
 * Short pairs of strings, waiting to be encoded together. Joining strings and copying them out in one call is several
 * times faster than reading each by the character, most of all if the job has itself put them together.
 */
export class TextPairs {
  count = 0;
  /** For the caller to fill. */
  readonly partitions = new Uint16Array(OVERSHOOT);
  private readonly buffer: SortBuffer;
  private readonly most: number;
  /** Of each key and its value. */
  private readonly lengths = new Uint8Array(2 * OVERSHOOT);
  /** The holder is made anew for each batch: V8 has to note every young string that is stored in an old object. */
  private batch = { text: "" };

  constructor(buffer: SortBuffer) {
    this.buffer = buffer;
    this.most = Math.min(OVERSHOOT, Math.ceil(buffer.capacity / (4 * KB)));
  }

  /** Only pairs whose encoding cannot fail may wait. */
  static takes(key: unknown, value: unknown): key is string {
    if (typeof key !== "string" || key.length > MAX_KEY_LENGTH) return false;
    return (typeof value === "string" ? value.length <= MAX_INLINE : value === null) && key.isWellFormed();
  }

  /** Returns whether it is now full. */
  add(key: string, value: string | null): boolean {
    const { count, lengths, batch } = this;
    lengths[2 * count] = key.length;
    lengths[2 * count + 1] = value === null ? NULL : value.length;
    batch.text = value === null ? batch.text + key : batch.text + key + value;
    return ++this.count === this.most;
  }

  /** Writes their records at the buffer's end, for the caller to add. Returns their end, or 0 unless all are plain ASCII. */
  encode(): number {
    const { count } = this;
    const { text } = this.batch;
    const { records, end, kernels } = this.buffer;
    // The records grow toward the text that they are made of, and must not reach it.
    const lengthsAt = end + text.length + FRAME_BYTES * count + 32;
    records.at = lengthsAt;
    records.reserve(2 * count + 3 * text.length);
    records.bytes.set(this.lengths.subarray(0, 2 * count), lengthsAt);
    const isAscii = records.bytes.utf8Write(text, lengthsAt + 2 * count) === text.length;
    return isAscii ? kernels.encodePairs(lengthsAt, count, end) : 0;
  }

  /** The pairs as they were given. */
  replay(use: (key: string, value: string | null, turn: number) => void): void {
    const { count, lengths } = this;
    const { text } = this.batch;
    let at = 0;
    const cut = (length: number): string => {
      at += length;
      return text.slice(at - length, at);
    };
    for (let turn = 0; turn < count; turn++) {
      const valueLength = lengths[2 * turn + 1]!;
      use(cut(lengths[2 * turn]!), valueLength === NULL ? null : cut(valueLength), turn);
    }
  }

  clear(): void {
    this.count = 0;
    this.batch = { text: "" };
  }
}
