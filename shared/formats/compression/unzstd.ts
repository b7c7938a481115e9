import { ZSTDDecoder } from "zstddec/stream";
import { KB } from "../../base/units.ts";
import { damagedFile } from "./damaged.ts";

/** The part of zstd.h that is used here. */
interface LibZstd {
  readonly memory: { readonly buffer: ArrayBuffer };
  malloc(bytes: number): number;
  free(address: number): void;
  ZSTD_createDCtx(): number;
  ZSTD_freeDCtx(context: number): number;
  /** Negative for an error, and 0 once a frame is whole and flushed. */
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

const BUFFER_BYTES = 128 * KB;
/** ZSTD_inBuffer and ZSTD_outBuffer are three words each: an address, a size and a position. */
const STRUCT_BYTES = 12;
const WINDOW_TOO_LARGE = -16;

let zstd: LibZstd;

/** The package's own loop cannot wait for input and passes over errors, so only its build of libzstd is used. */
class Loader extends ZSTDDecoder {
  override _init(result: Parameters<ZSTDDecoder["_init"]>[0]): void {
    super._init(result);
    zstd = result.instance.exports as unknown as LibZstd;
  }
}

export async function* unzstd(compressed: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  await new Loader().init();
  const context = zstd.ZSTD_createDCtx();
  const structs = zstd.malloc(2 * (STRUCT_BYTES + BUFFER_BYTES));
  const input = structs + 2 * STRUCT_BYTES;
  const output = input + BUFFER_BYTES;
  // A view is lost whenever the memory grows.
  const words = (): Uint32Array => new Uint32Array(zstd.memory.buffer, structs, 6);
  let status = 0;
  try {
    for await (const chunk of compressed) {
      for (let at = 0; at < chunk.length; at += BUFFER_BYTES) {
        const size = chunk.copy(new Uint8Array(zstd.memory.buffer, input, BUFFER_BYTES), 0, at);
        for (let taken = 0, full = false; taken < size || (full && status > 0); ) {
          words().set([input, size, taken, output, BUFFER_BYTES, 0]);
          status = zstd.ZSTD_decompressStream(context, structs + STRUCT_BYTES, structs);
          if (status < 0) throw damagedFile(path, "Zstandard", reasonOf(status));
          const written = words()[5]!;
          taken = words()[2]!;
          full = written === BUFFER_BYTES;
          if (written > 0) yield Buffer.from(zstd.memory.buffer.slice(output, output + written));
        }
      }
    }
    if (status !== 0) throw damagedFile(path, "Zstandard", "its last frame has no end");
  } finally {
    zstd.free(structs);
    zstd.ZSTD_freeDCtx(context);
  }
}

function reasonOf(status: number): string {
  return status === WINDOW_TOO_LARGE ? "its window is over the limit of 128 MB, or --long=27" : `zstd error ${-status}`;
}
