import { gzipSync } from "node:zlib";
import type { CompressionCodec } from "hyparquet/src/types.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { snappyCompress as snappyInWasm } from "hysnappy";
import type { Compression } from "../../../api/formats.ts";
import { KB } from "../../../base/units.ts";

export interface Codec {
  readonly name: CompressionCodec;
  /** The result may be the same bytes. */
  compress(page: Uint8Array): Uint8Array;
}

/** The level that Zstandard itself, Spark and DuckDB use. */
const ZSTD_LEVEL = 3;

export async function codecOf(compression: Compression): Promise<Codec> {
  if (compression === "none") return { name: "UNCOMPRESSED", compress: (page) => page };
  if (compression === "snappy") return { name: "SNAPPY", compress: snappy };
  if (compression === "gzip") return { name: "GZIP", compress: (page) => gzipSync(page) };
  const zstd = await (await import("@hpcc-js/wasm-zstd")).Zstd.load();
  return { name: "ZSTD", compress: (page) => zstd.compress(page, ZSTD_LEVEL) };
}

/**
 * WebAssembly is faster for a page that repays starting an instance. No instance is used twice: it would keep its hash
 * table, and the bytes of one page would depend on the pages before it.
 */
function snappy(page: Uint8Array): Uint8Array {
  return page.length < 32 * KB ? snappyCompress(page) : snappyInWasm(page);
}
