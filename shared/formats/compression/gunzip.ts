import { createGunzip, type Gunzip } from "node:zlib";
import { KB } from "../../base/units.ts";
import { damagedFile } from "./damaged.ts";

type Chunks = AsyncIterator<Buffer>;

/**
 * The content of every member of a gzip file. Node goes from one member to the next by itself, but takes a zero byte
 * after one for the end of the file. So zeros are passed over here, and whatever follows them must be gzip too.
 */
export async function* gunzip(compressed: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  const chunks = compressed[Symbol.asyncIterator]();
  try {
    for (let next = await nextOf(chunks); next; ) {
      const inflater = createGunzip({ chunkSize: 64 * KB });
      const fed = feed(inflater, next, chunks);
      fed.catch((error) => inflater.destroy(error));
      yield* inflater;
      next = await afterZeros(await fed, chunks);
    }
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!code?.startsWith("Z_")) throw error;
    throw damagedFile(path, "gzip", message, error);
  } finally {
    await chunks.return?.();
  }
}

/** Writes until the inflater takes no more, and gives the bytes that it left. */
async function feed(inflater: Gunzip, first: Buffer, chunks: Chunks): Promise<Buffer | undefined> {
  let written = 0;
  for (let chunk: Buffer | undefined = first; chunk; chunk = await nextOf(chunks)) {
    const bytes = chunk;
    await new Promise<void>((resolve, reject) => inflater.write(bytes, (error) => (error ? reject(error) : resolve())));
    written += bytes.length;
    if (inflater.bytesWritten < written) return bytes.subarray(inflater.bytesWritten - written);
  }
  inflater.end();
  return undefined;
}

async function afterZeros(first: Buffer | undefined, chunks: Chunks): Promise<Buffer | undefined> {
  for (let chunk = first; chunk; chunk = await nextOf(chunks)) {
    const at = chunk.findIndex((byte) => byte !== 0);
    if (at >= 0) return chunk.subarray(at);
  }
  return undefined;
}

async function nextOf(chunks: Chunks): Promise<Buffer | undefined> {
  return (await chunks.next()).value;
}
