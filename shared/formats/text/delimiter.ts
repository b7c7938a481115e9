import { UsageError } from "../../base/errors.ts";

/** In these, any byte from `0` up may be the second of a character. */
const MULTIBYTE = /^(gb|big5|euc-|shift_jis|iso-2022)/;

/** Finds the string that ends a record in undecoded text. Positions count from a whole code unit. */
export class Delimiter {
  readonly length: number;
  /** Bytes in a code unit. */
  private readonly width: number;
  private readonly bytes: Buffer;

  /** Takes an encoding's canonical name. */
  constructor(text: string, encoding: string) {
    this.width = encoding.startsWith("utf-16") ? 2 : 1;
    this.bytes = Buffer.from(text, this.width === 2 ? "utf16le" : "utf8");
    if (encoding === "utf-16be") this.bytes.swap16();
    this.length = this.bytes.length;
    const [bound, named] = MULTIBYTE.test(encoding) ? [0x30, 'ASCII characters below "0"'] : [0x80, "ASCII characters"];
    if (!encoding.startsWith("utf-") && this.bytes.some((byte) => byte >= bound)) {
      throw new UsageError(`In ${encoding}, text({ delimiter }) takes only ${named}. Save the files as UTF-8.`);
    }
  }

  /** The first at or after `from`, or -1. */
  find(bytes: Buffer, from: number): number {
    let at = bytes.indexOf(this.bytes, from);
    while (at > 0 && at % this.width !== 0) at = bytes.indexOf(this.bytes, at + 1);
    return at;
  }

  /**
   * The last position up to `latest` that no occurrence straddles, or -1 if `bytes` show none. A search from there finds
   * what a search from the file's start does. One from elsewhere may not: in three line feeds, `\n\n` could be either pair.
   */
  lastSafeStart(bytes: Buffer, latest: number): number {
    const reach = this.length - this.width;
    for (let at = latest; at >= reach; ) {
      const straddling = this.find(bytes.subarray(at - reach, at + reach), 0);
      if (straddling < 0) return at;
      at += straddling - reach;
    }
    return -1;
  }
}
