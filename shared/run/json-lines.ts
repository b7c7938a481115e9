import { MB } from "../api/limits.ts";
import { readAll, type Store } from "../store/store.ts";

/** Bytes of a file that hold whole lines. */
export interface Lines {
  readonly path: string;
  readonly start: number;
  readonly end: number;
}

/** Writes a JSON value a line, under a name that no other writer uses, and tells where each one lies. */
export async function writeLines(store: Store, path: string, values: Iterable<unknown>): Promise<Lines[]> {
  const writer = store.create(path);
  const lines: Lines[] = [];
  let batch: string[] = [];
  let written = 0;
  let start = 0;
  try {
    for (const value of values) {
      const line = `${JSON.stringify(value)}\n`;
      const end = start + Buffer.byteLength(line);
      lines.push({ path, start, end });
      batch.push(line);
      start = end;
      if (end - written < MB) continue;
      await writer.write(Buffer.from(batch.join("")));
      batch = [];
      written = end;
    }
    await writer.write(Buffer.from(batch.join("")));
    await writer.finish();
  } catch (error) {
    await writer.abort();
    throw error;
  }
  return lines;
}

export async function readLines<Value>(store: Store, { path, start, end }: Lines): Promise<Value[]> {
  if (start === end) return [];
  const bytes = await readAll(store.read(path, { start, end }));
  const values: Value[] = [];
  for (let at = 0; at < bytes.length; ) {
    const lineEnd = bytes.indexOf("\n", at);
    values.push(JSON.parse(bytes.toString("utf8", at, lineEnd)));
    at = lineEnd + 1;
  }
  return values;
}
