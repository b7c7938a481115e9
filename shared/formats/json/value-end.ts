const [LF, QUOTE, BACKSLASH] = [0x0a, 0x22, 0x5c];
const ENDS_SCALAR = new Set(Buffer.from(' \t\r\n,:"[]{}'));

/** `find` returns these instead of a position. */
export const GOES_ON = -1;
export const BROKEN_STRING = -2;

/** Finds where one JSON value ends, across chunks, by its brackets and quotes alone. */
export class ValueEnd {
  private depth = 0;
  private inString = false;
  /** 1 if the last chunk ended in a backslash. */
  private escaped = 0;
  /** A number, `true`, `false` or `null`, which the end of the file may end. */
  scalar = false;

  begin(first: number): void {
    this.scalar = first !== QUOTE && (first | 0x20) !== 0x7b;
  }

  /** The position just past the value. */
  find(bytes: Buffer, from: number): number {
    const { length } = bytes;
    let at = from;
    if (this.scalar) {
      while (at < length && !ENDS_SCALAR.has(bytes[at]!)) at++;
      return at < length ? at : GOES_ON;
    }
    let { depth, inString } = this;
    at += this.escaped;
    while (at < length) {
      const byte = bytes[at++]!;
      if (inString) {
        if (byte === BACKSLASH) at++;
        else if (byte === LF) return BROKEN_STRING;
        if (byte !== QUOTE) continue;
        inString = false;
      } else if (byte === QUOTE) inString = true;
      // A bracket and its brace differ in one bit.
      else if ((byte | 0x20) === 0x7b) depth++;
      else if ((byte | 0x20) === 0x7d) depth--;
      if (depth === 0 && !inString) break;
    }
    this.depth = depth;
    this.inString = inString;
    this.escaped = Math.max(0, at - length);
    return depth === 0 && !inString ? at : GOES_ON;
  }
}
