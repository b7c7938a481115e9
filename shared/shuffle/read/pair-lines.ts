import { BLOCK_BYTES } from "../codec/record-layout.ts";
import type { Cursor } from "../codec/records.ts";
import { Workspace } from "../kernels/workspace.ts";

/** A larger block holds a huge record, and is decoded. */
const ROOM_BYTES = 4 * BLOCK_BYTES;

let shared: PairLines | undefined;

/** Turns encoded pairs of strings or sums into the lines that `text()` would write for them, without making the strings. */
export class PairLines {
  private readonly workspace = new Workspace(5 * ROOM_BYTES);
  private readonly kernels = this.workspace.kernels;
  private readonly blockAt = this.workspace.allocate(ROOM_BYTES);
  /** No line is three times as long as its records. */
  private readonly linesAt = this.workspace.allocate(BLOCK_BYTES + 3 * ROOM_BYTES);
  private block: Buffer | undefined;

  /** Tasks share one, so take its lines before waiting for anything. */
  static empty(): PairLines {
    shared ??= new PairLines();
    shared.block = undefined;
    shared.kernels.resetLines(shared.linesAt);
    return shared;
  }

  get count(): number {
    return this.kernels.lineCount();
  }

  get full(): boolean {
    return this.kernels.linesEnd() - this.linesAt >= BLOCK_BYTES;
  }

  /** Returns false, and adds nothing, for a pair that must be decoded. */
  add(pair: Cursor): boolean {
    return this.load(pair) && this.kernels.addPair(this.blockAt + pair.start) !== 0;
  }

  /**
   * From the first pair of a group on, adds whole groups of at most `most` pairs, and moves the cursor past them.
   * If the values are the states of a sum, a group makes one line.
   */
  addSmallGroups(pair: Cursor, most: number, summed: boolean): { groups: number; pairs: number } | undefined {
    if (!this.load(pair)) return undefined;
    const { kernels, blockAt } = this;
    const add = summed ? kernels.addSmallSums : kernels.addSmallGroups;
    const next = add(blockAt + pair.start, blockAt + pair.block.bytes.length, most) - blockAt;
    if (next === pair.start) return undefined;
    pair.moveTo(next);
    return { groups: kernels.groupCount(), pairs: kernels.recordCount() };
  }

  /** The lines so far, which later ones will overwrite. */
  take(): Buffer {
    const lines = this.workspace.view(this.linesAt, this.kernels.linesEnd() - this.linesAt);
    this.kernels.resetLines(this.linesAt);
    return lines;
  }

  private load({ block: { bytes } }: Cursor): boolean {
    if (bytes === this.block) return true;
    if (bytes.length > ROOM_BYTES) return false;
    this.workspace.view(this.blockAt, bytes.length).set(bytes);
    this.block = bytes;
    return true;
  }
}
