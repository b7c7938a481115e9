import { seededDraw } from "../../base/seeded-draw.ts";
import type { SampleShare } from "../../ledger/plan.ts";
import type { Batch, RecordSource } from "./source.ts";
import { steppedBy } from "./stepped-by.ts";

/** Draws about one record for every `stride` bytes of another source. */
export class SampledSource implements RecordSource {
  /** How much of the input the current record stands for. Whole numbers add up the same in any grouping. */
  weight = 1;
  private readonly source: RecordSource;
  private readonly stride: number;
  private readonly scale: number;

  constructor(source: RecordSource, { stride, scale = 1 }: Omit<SampleShare, "split">) {
    this.scale = scale;
    this.source = source;
    this.stride = stride;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Batch> {
    for await (const batch of this.source)
      yield { ...batch, records: steppedBy(batch.records, () => this.draw(batch)) };
  }

  /** A record's chance goes by its size, so that the number drawn is known without knowing the number of records. */
  private draw({ records, base }: Batch): boolean {
    while (records.next()) {
      const chance = Math.min(1, records.size / this.stride);
      if (seededDraw(base + records.offset) >= chance) continue;
      this.weight = Math.round((1024 * this.scale) / chance);
      return true;
    }
    return false;
  }
}
