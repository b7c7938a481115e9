const LF = 0x0a;
const CR = 0x0d;

const BYTE_ORDER_MARKS: Record<string, Buffer> = {
  "utf-8": Buffer.of(0xef, 0xbb, 0xbf),
  "utf-16le": Buffer.of(0xff, 0xfe),
  "utf-16be": Buffer.of(0xfe, 0xff),
};

/**
 * Finds LF, CRLF and lone CR in undecoded text. In every encoding that `TextDecoder` knows but UTF-16, those two bytes
 * mean nothing else; in UTF-16 they count only as whole, aligned code units.
 */
export class LineEnds {
  /** Bytes in a code unit. */
  readonly width: number;
  /** Which byte of a code unit is the low one. */
  private readonly low: number;
  private readonly mark: Buffer | undefined;

  /** Takes an encoding's canonical name. */
  constructor(encoding: string) {
    this.width = encoding.startsWith("utf-16") ? 2 : 1;
    this.low = encoding === "utf-16be" ? 1 : 0;
    this.mark = BYTE_ORDER_MARKS[encoding];
  }

  align(position: number): number {
    return position + (position % this.width);
  }

  /** The length of the byte order mark that `bytes` begin with, if any. */
  byteOrderMark(bytes: Buffer): number {
    return this.mark?.equals(bytes.subarray(0, this.mark.length)) ? this.mark.length : 0;
  }

  /** The position of the first line end at or after `from`, or the length if there is none. */
  find(bytes: Buffer, from: number): number {
    for (let at = from; at < bytes.length; at += this.width) {
      const unit = this.unit(bytes, at);
      if (unit === LF || unit === CR) return at;
    }
    return bytes.length;
  }

  /** The position just past the first line end at or after `from`, or the length if there is none. */
  after(bytes: Buffer, from: number): number {
    const at = this.find(bytes, from);
    const crlf = this.unit(bytes, at) === CR && this.unit(bytes, at + this.width) === LF;
    return Math.min(bytes.length, at + (crlf ? 2 : 1) * this.width);
  }

  /** The first line end at or after `from`, as text. */
  ending(bytes: Buffer, from: number): string {
    const at = this.find(bytes, from);
    if (this.unit(bytes, at) !== CR) return "\n";
    return this.unit(bytes, at + this.width) === LF ? "\r\n" : "\r";
  }

  /**
   * The last position in a chunk where a line is sure to begin, or -1. `heldBytes` of an unfinished line came before
   * the chunk, the last of them in `previous`. A CR at the very end is not sure yet: its LF may follow.
   */
  lastCut(chunk: Buffer, heldBytes: number, previous: Buffer | undefined): number {
    const first = heldBytes % this.width;
    const final = first + (Math.floor((chunk.length - first) / this.width) - 1) * this.width;
    for (let at = final; at >= first; at -= this.width) {
      const unit = this.unit(chunk, at);
      if (unit === LF || (unit === CR && at < final)) return at + this.width;
    }
    const afterLoneCr =
      previous && first === 0 && final >= 0 && this.unit(previous, previous.length - this.width) === CR;
    return afterLoneCr ? 0 : -1;
  }

  private unit(bytes: Buffer, at: number): number | undefined {
    if (this.width === 1) return bytes[at];
    return bytes[at + 1 - this.low] === 0 ? bytes[at + this.low] : undefined;
  }
}
