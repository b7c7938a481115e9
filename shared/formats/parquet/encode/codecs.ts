import { gzipSync } from "node:zlib";
import type { CompressionCodec } from "hyparquet/src/types.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import type { Compression } from "../../../api/formats.ts";

export interface Codec {
  readonly name: CompressionCodec;
  /** The result may be the same bytes. */
  compress(page: Uint8Array): Uint8Array;
}

/** The level that Zstandard itself, Spark and DuckDB use. */
const ZSTD_LEVEL = 3;

export async function codecOf(compression: Compression): Promise<Codec> {
  if (compression === "none") return { name: "UNCOMPRESSED", compress: (page) => page };
  if (compression === "snappy") return { name: "SNAPPY", compress: snappyCompress };
  if (compression === "gzip") return { name: "GZIP", compress: (page) => gzipSync(page) };
  const zstd = await (await import("@hpcc-js/wasm-zstd")).Zstd.load();
  return { name: "ZSTD", compress: (page) => zstd.compress(page, ZSTD_LEVEL) };
}
