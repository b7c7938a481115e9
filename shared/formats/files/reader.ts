import { RunError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { MB } from "../../base/units.ts";
import { ListedRecords } from "../listed-records.ts";
import type { ByteSource, Piece, Reader, RecordBatch } from "../reader.ts";

/** One record for each file, with its bytes as they are stored. */
export const filesReader: Reader = {
  unit: "byte",
  readsEmptyFiles: true,
  splittable: (): boolean => false,
  async *read(source: ByteSource, { path, size, version }: Piece): AsyncGenerator<RecordBatch> {
    if (size > LIMITS.wholeFileBytes) {
      const limit = `the limit of ${LIMITS.wholeFileBytes / MB} MB for files(), which holds a file in memory`;
      throw new RunError(`${path} is over ${limit}. Leave it out, or read it with a format.`, { file: path });
    }
    // Memory of its own, so that `bytes.buffer` is the file and no more.
    const bytes = Buffer.allocUnsafeSlow(size);
    let filled = 0;
    for await (const chunk of size > 0 ? source.read(path, { start: 0, end: size, version }) : []) {
      filled += chunk.copy(bytes, filled);
    }
    if (filled < size) throw new RunError(`${path} is shorter than when it was listed. Run again.`, { file: path });
    yield new ListedRecords([{ record: { path, bytes }, problem: undefined, offset: 0, size: Math.max(1, size) }]);
  },
};
