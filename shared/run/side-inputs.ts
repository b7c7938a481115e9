import { RunError } from "../api/errors.ts";
import type { Job } from "../api/job.ts";
import { LIMITS } from "../api/limits.ts";
import { prefetched } from "../input/prefetch.ts";
import { readerFor } from "../input/readers.ts";
import type { InputFile } from "../input/splits.ts";
import type { Store } from "../store/store.ts";
import { sideInputsTooLarge } from "./plan.ts";

/** A bad record here is always fatal: a row missing from a lookup table would change results far from itself. */
export async function readSideInputs(
  store: Store,
  job: Pick<Job, "side">,
  files: readonly InputFile[],
): Promise<Record<string, unknown[]>> {
  const side: [string, unknown[]][] = [];
  let unpackedBytes = 0;
  for (const [name, format] of Object.entries(job.side ?? {})) {
    const reader = await readerFor(format);
    const own = files.filter((file) => file.input === name && file.size > 0);
    const all: unknown[] = [];
    for (const [piece, source] of prefetched(
      store,
      own.map((file) => ({ ...file, start: 0, end: file.size })),
    )) {
      for await (const records of reader.read(source, piece)) {
        while (records.next()) {
          if (records.problem !== undefined) {
            const place = { file: piece.path, offset: records.offset };
            throw new RunError(`${place.file}, ${reader.unit} ${place.offset}: ${records.problem}`, place);
          }
          all.push(records.record);
          unpackedBytes += records.size;
        }
        if (unpackedBytes > LIMITS.sideInputBytes) throw sideInputsTooLarge();
      }
    }
    side.push([name, all]);
  }
  return Object.fromEntries(side);
}
