import pMap from "p-map";
import type { Entry, Store } from "../../store/store.ts";

/** Hears how many bytes have been copied, and how many there are. */
export type OnTransfer = (done: number, total: number) => void;

interface Copy {
  readonly file: Entry;
  readonly to: string;
}

const AT_ONCE = 8;

/** Each file arrives whole or not at all, and in the version that was listed. */
export async function copyFiles(
  from: Store,
  to: Store,
  copies: readonly Copy[],
  onTransfer?: OnTransfer,
): Promise<void> {
  const total = copies.reduce((bytes, { file }) => bytes + file.size, 0);
  let done = 0;
  const copy = async ({ file, to: path }: Copy): Promise<void> => {
    const writer = to.create(path, file.size);
    try {
      for await (const chunk of from.read(file.path, { start: 0, end: file.size, version: file.version })) {
        await writer.write(chunk);
        done += chunk.length;
        onTransfer?.(done, total);
      }
      await writer.finish();
    } catch (error) {
      await writer.abort();
      throw error;
    }
  };
  onTransfer?.(0, total);
  await pMap(copies, copy, { concurrency: AT_ONCE });
}
