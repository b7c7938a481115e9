import { randomUUID } from "node:crypto";
import { defineJob, type Emit, sum } from "../../../api/index.ts";
import type { Context, Job } from "../../../api/job.ts";
import { MB } from "../../../base/units.ts";
import type { Store } from "../../../store/store.ts";

/** Under half a second on Lambda's link. */
const PROBE_BYTES = 32 * MB;

export const TRIAL_INPUT = "fold fan fold\nκόσμε fan fold\n";
export const TRIAL_RESULT = "fan\t2\nfold\t3\nκόσμε\t1\n";

/** A word count that also times a download, through an object below `folder`. Its counters carry what it measured. */
export function trialJob(store: Store, folder: string): Job {
  return defineJob({
    async map(line, emit: Emit<string, number>, ctx): Promise<void> {
      if (ctx.offset === 0) await measure(store, `${folder}/link-probe.${randomUUID()}`, ctx);
      for (const word of line.split(" ")) emit(word, 1);
    },
    aggregate: sum(),
  });
}

/** The wait for the first byte is no part of the link's speed, so the clock starts after it. */
async function measure(store: Store, path: string, ctx: Pick<Context, "count">): Promise<void> {
  await store.put(path, Buffer.alloc(PROBE_BYTES));
  let began: number | undefined;
  let bytes = 0;
  for await (const chunk of store.read(path, { start: 0, end: PROBE_BYTES })) {
    if (began === undefined) began = performance.now();
    else bytes += chunk.length;
  }
  ctx.count("linkBytesPerSecond", Math.round((1000 * bytes) / (performance.now() - began!)));
  ctx.count("nodeVersion", Number.parseInt(process.versions.node, 10));
}
