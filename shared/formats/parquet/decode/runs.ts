/**
 * Decodes Parquet's hybrid of run lengths and packed bits, which holds levels and dictionary indexes. Unlike the
 * library's decoder it can stop inside a run, since a few bytes may stand for millions of values.
 */
export class RunDecoder {
  /** The greatest value so far. */
  most = 0;
  private readonly bytes: Uint8Array;
  private readonly view: DataView;
  private readonly width: number;
  /** Where the next run begins. */
  private offset = 0;
  private left = 0;
  private packed = false;
  private repeated = 0;
  /** Where a packed run's next value begins: a byte, and a bit of it. */
  private byte = 0;
  private bit = 0;

  constructor(bytes: Uint8Array, width: number) {
    if (width > 32) throw new Error("a page is damaged");
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.width = width;
  }

  fill<Output extends Uint8Array | Int32Array>(output: Output): Output {
    if (this.width === 0) return output.fill(0) as Output;
    for (let at = 0; at < output.length; ) {
      if (this.left === 0) this.startRun();
      const end = Math.min(output.length, at + this.left);
      if (this.packed) this.unpack(output, at, end);
      else output.fill(this.repeated, at, end);
      this.left -= end - at;
      at = end;
    }
    return output;
  }

  /** Whether it begins with a run of at least so many of one value. */
  repeats(value: number, count: number): boolean {
    if (count > 0) this.startRun();
    return !this.packed && this.repeated === value && this.left >= count;
  }

  private startRun(): void {
    let header = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = this.nextByte();
      header |= (byte & 127) << shift;
    }
    this.packed = (header & 1) === 1;
    this.left = header >>> 1;
    if (this.packed) {
      this.byte = this.offset;
      this.bit = 0;
      this.offset += this.left * this.width;
      this.left *= 8;
    } else {
      this.repeated = 0;
      for (let shift = 0; shift < this.width; shift += 8) this.repeated |= this.nextByte() << shift;
      this.most = Math.max(this.most, this.repeated >>> 0);
    }
  }

  private nextByte(): number {
    if (this.offset >= this.bytes.length) throw new Error("a page ends before its values do");
    return this.bytes[this.offset++]!;
  }

  private unpack(output: Uint8Array | Int32Array, start: number, end: number): void {
    const { bytes, width } = this;
    let { byte, bit } = this;
    if (byte + (bit + (end - start) * width) / 8 > bytes.length) throw new Error("a page ends before its values do");
    const mask = -1 >>> (32 - width);
    // One load of four bytes holds a whole value, except at the end of the page.
    const quick = width > 25 ? 0 : Math.min(end - start, Math.floor((8 * (bytes.length - 4 - byte)) / width));
    let at = start;
    if (quick > 0 && output instanceof Int32Array) {
      this.most = Math.max(this.most, unpackWords(this.view, byte, bit, width, output, at, at + quick));
      at += quick;
      bit += quick * width;
      byte += bit >>> 3;
      bit &= 7;
    }
    for (; at < end; at++) {
      let value = bytes[byte]! >> bit;
      for (let have = 8 - bit, next = byte + 1; have < width; have += 8) value |= bytes[next++]! << have;
      output[at] = value & mask;
      this.most = Math.max(this.most, (value & mask) >>> 0);
      bit += width;
      byte += bit >> 3;
      bit &= 7;
    }
    this.byte = byte;
    this.bit = bit;
  }
}

/** Gives the greatest. */
function unpackWords(
  view: DataView,
  byte: number,
  firstBit: number,
  width: number,
  output: Int32Array,
  start: number,
  end: number,
): number {
  const mask = (1 << width) - 1;
  let most = 0;
  for (let at = start, bit = firstBit; at < end; at++, bit = (bit + width) | 0) {
    const value = (view.getInt32(byte + (bit >> 3), true) >> (bit & 7)) & mask;
    output[at] = value;
    if (value > most) most = value;
  }
  return most;
}
