import { MB } from "../base/units.ts";
import { isLocalFile, type Range, readAll } from "../store/store.ts";
import type { ByteSource, Piece } from "./reader.ts";

const FILES_AHEAD = 16;
const SMALL_FILE_BYTES = MB;

/** Gives each piece with a source to read it from. Small files are fetched ahead, or latency would be all the work. */
export function* prefetched<P extends Piece>(store: ByteSource, pieces: readonly P[]): Generator<[P, ByteSource]> {
  const ahead: ByteSource[] = [];
  let opened = 0;
  for (const piece of pieces) {
    for (; opened < pieces.length && ahead.length < FILES_AHEAD; opened++) ahead.push(open(store, pieces[opened] as P));
    yield [piece, ahead.shift() as ByteSource];
  }
}

function open(store: ByteSource, { path, size, version, start, end }: Piece): ByteSource {
  // A local file has no latency to hide, and each one that is read ahead would hold a descriptor.
  if (isLocalFile(path) || size > SMALL_FILE_BYTES || end - start < size || size === 0) return store;
  const whole = readAll(store.read(path, { start: 0, end: size, version }));
  // A failure is reported when the file's turn comes, if it does.
  whole.catch(() => {});
  return {
    async *read(_path: string, range: Range): AsyncGenerator<Buffer> {
      yield (await whole).subarray(range.start, range.end);
    },
  };
}
