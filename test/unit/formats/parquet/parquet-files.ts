import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { query } from "../../../support/duckdb.ts";

/** The file that DuckDB writes for a query. */
export async function written(select: string, options = ""): Promise<Buffer> {
  const folder = await mkdtemp(join(tmpdir(), "fanfold-parquet-"));
  try {
    await query(`copy (${select}) to '${folder}/f' (format parquet ${options})`);
    return await readFile(`${folder}/f`);
  } finally {
    await rm(folder, { recursive: true });
  }
}

export function fixture(name: string): Promise<Buffer> {
  return readFile(new URL(`../../../fixtures/parquet/${name}.parquet`, import.meta.url));
}
