import type { Key } from "../api/job.ts";
import type { Records } from "../input/reader.ts";
import type { SplitPiece } from "../input/splits.ts";
import { encodeGroupKey } from "../shuffle/range.ts";
import type { Attempt } from "./attempt.ts";
import { Mapper } from "./mapper.ts";
import { JsonRecord } from "./records.ts";
import { lot, SAMPLED_KEY_BYTES, type Samples } from "./sampling.ts";
import type { SampleSpec, TaskResult } from "./task-spec.ts";

/** Bounds memory when an input unpacks to far more than was expected, or a record emits very many pairs. */
const MOST_KEYS = 500_000;

/** Maps a share of a split's records, only to see their keys. */
export async function runSample(attempt: Attempt, { split, stride }: SampleSpec): Promise<TaskResult> {
  const weights = new Map<string, number>();
  let weight = 1;
  // A record's chance goes by its size, so that the number drawn is known without knowing the number of records.
  const wanted = (records: Records, piece: SplitPiece): boolean => {
    const chance = Math.min(1, records.size / stride);
    if (lot(piece.base + records.offset) >= chance) return false;
    // Whole numbers add up the same in any grouping.
    weight = Math.round(1024 / chance);
    return weights.size < MOST_KEYS;
  };
  const emit = (key: Key): void => {
    const encoded = encodeGroupKey(attempt.job, key).toString("base64", 0, SAMPLED_KEY_BYTES);
    weights.set(encoded, (weights.get(encoded) ?? 0) + weight);
  };
  attempt.context.rehearsal = true;
  await new Mapper(attempt, emit, wanted).run(split, 0);
  attempt.context.userCounters.clear();

  const samples = `${attempt.records.data(attempt.stage)}/samples/${attempt.dataName}`;
  await new JsonRecord<Samples>(attempt.store, samples).put({ keys: [...weights] });
  return { samples };
}
