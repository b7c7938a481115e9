declare module "unbzip2-stream/lib/bit_iterator.js" {
  export interface Bits {
    readonly bytesRead: number;
  }
  export default function bitIterator(nextBuffer: () => Buffer | undefined): Bits;
}

declare module "unbzip2-stream/lib/bzip2.js" {
  import type { Bits } from "unbzip2-stream/lib/bit_iterator.js";

  const bzip2: {
    /** Gives the stream's block size, in hundreds of thousands. */
    header(bits: Bits): number;
    /** Decodes one block. Gives the stream's checksum so far, or null at its end. */
    decompress(bits: Bits, put: (byte: number) => void, work: Int32Array, size: number, crc: number): number | null;
  };
  export default bzip2;
}
