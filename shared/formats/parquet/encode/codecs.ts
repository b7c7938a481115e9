import { gzipSync } from "node:zlib";
import type { CompressionCodec } from "hyparquet/src/types.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { snappyCompressor } from "hysnappy";
import type { Compression } from "../../../api/formats.ts";
import { KB } from "../../../base/units.ts";

export interface Codec {
  readonly name: CompressionCodec;
  /** The result may be the same bytes. */
  compress(page: Uint8Array): Uint8Array;
}

/** The level that Zstandard itself, Spark and DuckDB use. */
const ZSTD_LEVEL = 3;

/** What it gives makes a codec for one row group. */
export async function codecsOf(compression: Compression): Promise<() => Codec> {
  if (compression === "none") return () => ({ name: "UNCOMPRESSED", compress: (page) => page });
  if (compression === "snappy") return () => ({ name: "SNAPPY", compress: snappy() });
  if (compression === "gzip") return () => ({ name: "GZIP", compress: (page) => gzipSync(page) });
  const zstd = await (await import("@hpcc-js/wasm-zstd")).Zstd.load();
  return () => ({ name: "ZSTD", compress: (page) => zstd.compress(page, ZSTD_LEVEL) });
}

/**
 * WebAssembly is faster once a page has repaid starting an instance. That keeps its hash table, so the bytes of a page
 * depend on the pages before it, and no two row groups may share one.
 */
function snappy(): Codec["compress"] {
  let inWasm: Codec["compress"] | undefined;
  return (page) => {
    if (page.length >= 32 * KB) inWasm ??= snappyCompressor();
    return (inWasm ?? snappyCompress)(page);
  };
}
