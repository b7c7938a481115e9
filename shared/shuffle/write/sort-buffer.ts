import { KB, MB } from "../../base/units.ts";
import { Span } from "../codec/bytes.ts";
import { BLOCK_BYTES } from "../codec/record-layout.ts";
import { type Blocks, recordEnd } from "../codec/records.ts";
import { type Kernels, Workspace } from "../kernels/workspace.ts";

/** What a record costs beside its bytes: its partition, and an entry in each half of the sort's array. */
export const INDEX_BYTES = 18;
/** A header, a key and a value. */
const SMALLEST_RECORD = 4;
/** How many records may still be added once the buffer is full. */
export const OVERSHOOT = 256;

/** The last task's buffer. Left to the garbage collector, several would be alive at once. */
let idle: SortBuffer | undefined;

/** Records in the order they were written, until they are sorted by partition and key. */
export class SortBuffer {
  /** Write the next record here, at `end`, and then call `add`. */
  readonly records: Span;
  end = 0;
  count = 0;
  readonly capacity: number;
  readonly kernels: Kernels;
  /** The address of room for the slots of a `KeyTable`. */
  readonly slots: number;
  readonly workspace: Workspace;

  /** The records, the index and the slots could each fill the capacity alone, and so each has room for that. */
  private constructor(capacity: number) {
    const most = Math.ceil(capacity / (INDEX_BYTES + SMALLEST_RECORD)) + OVERSHOOT;
    const [slotBytes, recordBytes] = [capacity + 32 * KB, capacity + MB];
    const workspace = new Workspace(24 * most + slotBytes + recordBytes);
    const [entries, partitions, stack] = [16, 2, 6].map((bytes) => workspace.allocate(bytes * most));
    this.slots = workspace.allocate(slotBytes);
    // They come last, so that they can grow for a huge record.
    const records = workspace.allocate(recordBytes);
    this.records = new Span(workspace.view(records, recordBytes), (size) => workspace.view(records, size + MB));
    this.workspace = workspace;
    this.capacity = capacity;
    this.kernels = workspace.kernels;
    this.kernels.layOutSortBuffer(entries!, partitions!, stack!, records);
  }

  static acquire(capacity: number): SortBuffer {
    const buffer = idle?.capacity === capacity ? idle : new SortBuffer(capacity);
    idle = undefined;
    return buffer;
  }

  release(): void {
    this.clear();
    idle = this;
  }

  get bytes(): number {
    return this.end + INDEX_BYTES * this.count;
  }

  add(partition: number): void {
    this.kernels.index(this.count++, this.end, partition);
    this.end = this.records.at;
  }

  /** Takes in the records that a kernel has written, up to `end`. */
  addEach(end: number, partitionOf: (record: number) => number): void {
    while (this.end < end) {
      this.records.at = recordEnd(this.records, this.end);
      this.add(partitionOf(this.end));
    }
  }

  /** The same, by the hashes of their keys. */
  addHashed(end: number, reducers: number): void {
    this.count = this.kernels.indexByHash(this.count, this.end, end, reducers);
    this.end = end;
  }

  clear(): void {
    this.end = 0;
    this.count = 0;
  }

  partition(reducers: number): void {
    this.kernels.partitionAll(this.count, reducers);
  }

  /**
   * Ask once for each partition. It is sorted only now, so that those before it can be on their way meanwhile. Only one
   * can be read at a time, since its blocks are put together behind the records.
   */
  *blocks(partition: number): Blocks {
    const { kernels, records, end } = this;
    records.at = end;
    records.reserve(BLOCK_BYTES + kernels.largestRecord());
    kernels.beginPartition(partition);
    for (let size = kernels.gather(end); size > 0; size = kernels.gather(end)) {
      yield records.bytes.subarray(end, end + size);
    }
  }
}
