import { KB } from "../../../base/units.ts";
import { Span } from "../../../shuffle/codec/bytes.ts";
import { loadKernels } from "../kernels/load.ts";
import * as At from "../kernels/memory-map.ts";
import type { ChunkBuilder } from "./column-chunk.ts";
import { LENGTH_BYTES } from "./shredder.ts";

/** Rows and the columns that are made of them fit a core's own cache. */
const BLOCK_BYTES = 192 * KB;

/** Turns the shredder's rows into columns. */
export class Dealer {
  /** How many it has dealt out. */
  rows = 0;
  private readonly chunks: readonly ChunkBuilder[];
  private readonly table: Int32Array;

  constructor(chunks: readonly ChunkBuilder[]) {
    this.chunks = chunks;
    this.table = new Int32Array(At.LEAF_WORDS * chunks.length);
    for (const [at, { leaf }] of chunks.entries()) {
      this.table[At.LEAF_WORDS * at + At.WIDTH] = leaf.scalar.width;
      this.table[At.LEAF_WORDS * at + At.MAX_DEFINITION] = leaf.maxDefinition;
    }
  }

  /** Deals out whole rows, until they make `enough` bytes or none is left. Gives their size. */
  deal(rows: Buffer, enough: number): number {
    let at = 0;
    while (at < enough && at + LENGTH_BYTES <= rows.length) {
      const firstBytes = LENGTH_BYTES + rows.readInt32LE(at);
      if (at + firstBytes > rows.length) break;
      at += this.dealBlock(rows.subarray(at, at + Math.max(firstBytes, BLOCK_BYTES)), enough - at);
    }
    return at;
  }

  private dealBlock(block: Buffer, enough: number): number {
    const { chunks, table } = this;
    const { kernels, bytes } = loadKernels(table.byteLength + 2 * block.length + At.SLACK_BYTES * (1 + chunks.length));
    const leaves = new Int32Array(bytes.buffer, At.ROOM_AT, table.length);
    leaves.set(table);
    bytes.set(block, At.ROOM_AT + table.byteLength);
    const size = kernels.dealRows(chunks.length, block.length, enough);
    this.rows += kernels.dealtRows();
    const dealt = new Span(bytes);
    for (let leaf = 0, at = 0; leaf < chunks.length; leaf++, at += At.LEAF_WORDS) {
      const entries = leaves[at + At.ENTRIES]!;
      dealt.at = leaves[at + At.LEVELS_END]! - entries;
      chunks[leaf]!.add(dealt, entries, leaves[at + At.NULLS]!, leaves[at + At.VALUE_BYTES]!);
    }
    return size;
  }
}
