/** Buffer's own methods for each encoding. They skip the checks of `write` and `toString`, which cost as much again. */
export interface Bytes extends Buffer {
  utf8Write(text: string, at: number): number;
  utf8Slice(start: number, end: number): string;
  latin1Slice(start: number, end: number): string;
}

const NO_BYTES = Buffer.alloc(0) as Bytes;
const NO_VIEW: DataView = new DataView(NO_BYTES.buffer);

/** Bytes with a view of them, through which four can be moved or compared at a time. */
export class Span {
  // Fields that have changed once are not taken for constants, which V8 would later have to take back.
  bytes = NO_BYTES;
  view = NO_VIEW;
  /** Where the next byte is read or written. */
  at = 0;
  /** Set this if the bytes change only through `point`: strings can then be cut from a window decoded at once. */
  settled = false;
  private window = "";
  private windowAt = 0;
  private readonly extend: ((size: number) => Buffer) | undefined;

  /** `extend` is for bytes that can grow in place. */
  constructor(bytes: Buffer, extend?: Span["extend"]) {
    this.extend = extend;
    this.point(bytes);
  }

  static allocate(size: number): Span {
    return new Span(Buffer.allocUnsafeSlow(size));
  }

  point(bytes: Buffer): void {
    this.bytes = bytes as Bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.at = 0;
    this.window = "";
  }

  /** The string of some ASCII bytes. */
  ascii(start: number, end: number): string {
    if (!this.settled) return asciiAt(this.bytes, start, end);
    if (start < this.windowAt || end > this.windowAt + this.window.length) {
      this.window = this.bytes.latin1Slice(start, Math.max(end, Math.min(start + WINDOW_BYTES, this.bytes.length)));
      this.windowAt = start;
    }
    return this.window.slice(start - this.windowAt, end - this.windowAt);
  }

  /** Passes over words of four bytes that are all ASCII above 1, and so stand for themselves in a key. */
  plainEnd(start: number, end: number): number {
    let at = start;
    for (; at + 4 <= end; at += 4) {
      const word = this.view.getInt32(at, true);
      if ((((word - 0x02020202) | word) & 0x80808080) !== 0) break;
    }
    return at;
  }

  /** Makes room to write `size` more bytes. It may replace `bytes` and `view`. */
  reserve(size: number): void {
    if (this.at + size > this.bytes.length) this.grow(size);
  }

  private grow(size: number): void {
    const { bytes, at } = this;
    this.point(this.extend?.(at + size) ?? Buffer.allocUnsafeSlow(Math.max(2 * bytes.length, at + size)));
    if (!this.extend) bytes.copy(this.bytes, 0, 0, at);
    this.at = at;
  }

  put(byte: number): void {
    this.reserve(1);
    this.bytes[this.at++] = byte;
  }

  append(from: Span, start: number, end: number): void {
    const size = end - start;
    this.reserve(size);
    let to = this.at;
    this.at = to + size;
    if (size >= NATIVE_COPY_BYTES) {
      from.bytes.copy(this.bytes, to, start, end);
    } else if (size >= 4) {
      const source = from.view;
      const target = this.view;
      const last = end - 4;
      target.setInt32(to + size - 4, source.getInt32(last, true), true);
      for (let at = start; at < last; at += 4, to += 4) target.setInt32(to, source.getInt32(at, true), true);
    } else {
      for (let at = start; at < end; at++) this.bytes[to++] = from.bytes[at]!;
    }
  }

  /** What has been written, which later writes will overwrite. */
  take(): Buffer {
    const written = this.bytes.subarray(0, this.at);
    this.at = 0;
    return written;
  }
}

/** Below this, a loop is faster than a call into Node. */
const NATIVE_COPY_BYTES = 256;

/** Large enough to spread the cost of that call, and small because a string that the job keeps holds its window. */
const WINDOW_BYTES = 1024;

const CODES = Array.from({ length: 13 }, (_, length) => new Array<number>(length).fill(0));

function asciiAt(bytes: Bytes, start: number, end: number): string {
  if (end - start >= CODES.length) return bytes.latin1Slice(start, end);
  const codes = CODES[end - start]!;
  for (let i = 0; i < codes.length; i++) codes[i] = bytes[start + i]!;
  return String.fromCharCode.apply(null, codes);
}

/** Whether `a` has the first `size` bytes of `b` at `start`. It looks from the end, where neighbours in order differ. */
export function sameBytes(a: Span, start: number, b: Span, size: number): boolean {
  let at = size;
  for (; at >= 4; at -= 4) if (a.view.getInt32(start + at - 4, true) !== b.view.getInt32(at - 4, true)) return false;
  while (at-- > 0) if (a.bytes[start + at] !== b.bytes[at]) return false;
  return true;
}

export function compareBytes(a: Span, aStart: number, aEnd: number, b: Span, bStart: number, bEnd: number): number {
  const shared = Math.min(aEnd - aStart, bEnd - bStart);
  let i = 0;
  while (i + 4 <= shared && a.view.getInt32(aStart + i, true) === b.view.getInt32(bStart + i, true)) i += 4;
  for (; i < shared; i++) {
    const difference = a.bytes[aStart + i]! - b.bytes[bStart + i]!;
    if (difference !== 0) return difference;
  }
  return aEnd - aStart - (bEnd - bStart);
}
