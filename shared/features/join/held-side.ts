import type { Join } from "../../api/job.ts";
import { messageOf, RunError } from "../../base/errors.ts";
import { newCounters } from "../../ledger/counters.ts";
import type { InputFile } from "../../plan/split.ts";
import { type Attempt, shuffleOf } from "../../seams/attempt.ts";
import { bytesInMemory, readSegment, type SegmentRange } from "../../shuffle/codec/segment.ts";
import { rangeBytes } from "../../shuffle/read/fetch.ts";
import { MapOutput } from "../../shuffle/write/map-output.ts";
import { recordsReader } from "../exchange/records-reader.ts";
import { recordText } from "../map-reduce/job-calls/record-text.ts";
import { JoinCounter, keyerOf } from "./join-keys.ts";
import type { JoinPlan, TypedKey } from "./join-plan.ts";
import { JoinTable } from "./join-table.ts";
import { sideOpener } from "./sorted-side.ts";

/** The small side of a join in the map: as the first stage has sorted it, or as another job has yielded it. */
export type HeldSide = { readonly segments: readonly SegmentRange[] } | { readonly records: readonly InputFile[] };

interface Held {
  readonly table: JoinTable;
  /** One of its keys, which all have that type. */
  readonly key: TypedKey | undefined;
}

/** The table of this process's last task. Job code gets only copies of its values, so it cannot have changed. */
let kept: (Held & { readonly name: string }) | undefined;

export async function tableOf(attempt: Attempt, join: Join, plan: JoinPlan, side: HeldSide): Promise<Held> {
  // Two joins may hold the same records under different keys.
  const name = JSON.stringify([attempt.ledger.run, attempt.id.stage, side]);
  if (kept?.name === name) return kept;
  kept = undefined;
  const held =
    "records" in side
      ? await sortRecords(attempt, join, plan, side.records)
      : await fetchSorted(attempt, plan, side.segments);
  kept = { ...held, name };
  return held;
}

async function fetchSorted(attempt: Attempt, { keyed }: JoinPlan, segments: readonly SegmentRange[]): Promise<Held> {
  const side = await sideOpener(attempt.ledger.store, shuffleOf(attempt))(segments);
  try {
    return { table: new JoinTable(side.groups.blocks, rangeBytes(segments)), key: keyed?.key };
  } finally {
    side.close();
  }
}

/** Every process does this for itself, so it is counted nowhere. */
async function sortRecords(
  attempt: Attempt,
  join: Join,
  { small }: JoinPlan,
  files: readonly InputFile[],
): Promise<Held> {
  const { ledger, trace } = attempt;
  const sorted = new MapOutput({ ...shuffleOf(attempt), job: {}, reducers: 1, counters: newCounters() });
  const [put, counter] = [keyerOf(join, small), new JoinCounter()];
  try {
    for (const file of files) {
      for await (const batch of recordsReader.read(ledger.store, { ...file, start: 0, end: file.size })) {
        while (batch.next()) {
          try {
            put(batch.record, sorted.emit, counter);
          } catch (error) {
            const message = `The side ${small} of the join: ${messageOf(error)}\n    Record: ${recordText(batch.record)}`;
            throw new RunError(message, { jobStack: trace?.(error) }, error);
          }
          if (sorted.full) await sorted.flush();
        }
      }
    }
    sorted.finish();
    const bytes = Buffer.concat(Array.from(sorted.segment(0), (chunk) => Buffer.from(chunk)));
    const table = new JoinTable(readSegment(bytesInMemory(small, bytes)), bytes.length);
    return { table, key: counter.tally().key };
  } finally {
    sorted.close();
  }
}
