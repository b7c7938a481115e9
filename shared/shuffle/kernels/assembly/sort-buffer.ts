import { partitionOf } from "./hash";
import { beginMeasuring, ENTRY, measure, prefixOf, setPrefixes, weigh } from "./prefixes";
import { beginSort, sortBefore } from "./radix-sort";
import { BLOCK_BYTES, copy, keep, keyEnd, keyStart, recordEnd } from "./records";

/** How many sorted records are fetched from memory at once. */
const PREFETCHED: u32 = 32;
/** The weights of prefixes mostly settle within this many keys. Later keys can then get theirs while in the cache. */
const SAMPLE: u32 = 4096;
/** Once partitioned: the address of each partition's first entry. */
const STARTS = u32(memory.data(4 << 16));

/** Positions that cross to JavaScript count from here. */
export let records: u32 = 0;
let entries: u32 = 0;
let partitions: u32 = 0;
let stack: u32 = 0;

let largest: u32 = 0;
/** How many bytes of the keys the entries' first prefixes stand for. */
let reach: u32 = 0;
/** Whether a key has changed the weights after the sample, so that prefixes must wait for the last key. */
let unsettled = false;
/** The entries that are still to be gathered. */
let next: u32 = 0;
let last: u32 = 0;

export function layOutSortBuffer(entriesAt: u32, partitionsAt: u32, stackAt: u32, recordsAt: u32): void {
  entries = entriesAt;
  partitions = partitionsAt;
  stack = stackAt;
  records = recordsAt;
}

export function index(count: u32, position: u32, partition: u32): void {
  const record = records + position;
  if (count === 0) {
    largest = 0;
    beginMeasuring();
  }
  largest = max(largest, recordEnd(record) - record);
  if (measure(record, 0)) {
    reach = weigh();
    unsettled = count >= SAMPLE;
  }
  store<u32>(entries + count * ENTRY, record);
  if (count >= SAMPLE && !unsettled) store<u32>(entries + count * ENTRY, prefixOf(record, 0), 4);
  store<u16>(partitions + 2 * count, partition);
}

export function indexByHash(count: u32, start: u32, end: u32, reducers: u32): u32 {
  let total = count;
  for (let record = records + start; record < records + end; record = recordEnd(record)) {
    index(total++, record - records, partitionOf(keyStart(record), keyEnd(record), reducers));
  }
  return total;
}

export function hashPartition(start: u32, end: u32, reducers: u32): u32 {
  return partitionOf(records + start, records + end, reducers);
}

export function largestRecord(): u32 {
  return largest;
}

/** Moves the entries to the second half of their room, by partition. The first half is then spare. */
export function partitionAll(count: u32, reducers: u32): void {
  setPrefixes(entries, entries + (unsettled ? count : min(count, SAMPLE)) * ENTRY, 0);
  memory.fill(STARTS, 0, 4 * reducers);
  tally(count);
  let end = entries + count * ENTRY;
  for (let at = STARTS; at < STARTS + 4 * reducers; at += 4) {
    end += load<u32>(at);
    store<u32>(at, end);
  }
  store<u32>(STARTS + 4 * reducers, end);
  distribute(count);
}

function tally(count: u32): void {
  for (let i: u32 = 0; i < count; i++) {
    const size = STARTS + 4 * load<u16>(partitions + 2 * i);
    store<u32>(size, load<u32>(size) + ENTRY);
  }
}

/** Fills each partition from its end, which leaves its start behind. */
function distribute(count: u32): void {
  for (let i = count; i-- > 0; ) {
    const start = STARTS + 4 * load<u16>(partitions + 2 * i);
    const to = load<u32>(start) - ENTRY;
    store<u32>(start, to);
    store<u64>(to, load<u64>(entries + i * ENTRY));
  }
}

export function beginPartition(partition: u32): void {
  next = load<u32>(STARTS + 4 * partition);
  last = load<u32>(STARTS + 4 * partition, 4);
  beginSort(next, last, reach, entries, stack);
}

export function gather(position: u32): u32 {
  const block = records + position;
  let to = block;
  let entry = next;
  while (entry < last && to - block < BLOCK_BYTES) {
    const end = min(last, entry + PREFETCHED * ENTRY);
    sortBefore(end);
    prefetch(entry, end);
    for (; entry < end && to - block < BLOCK_BYTES; entry += ENTRY) {
      const record = load<u32>(entry);
      const size = recordEnd(record) - record;
      copy(to, record, size);
      to += size;
    }
  }
  next = entry;
  return to - block;
}

/** Sorted records lie all over the buffer. Touching them in tight loops lets the cache misses overlap. */
function prefetch(start: u32, end: u32): void {
  let touched: u32 = 0;
  for (let entry = start; entry < end; entry += ENTRY) touched += load<u8>(load<u32>(entry));
  for (let entry = start; entry < end; entry += ENTRY) {
    const record = load<u32>(entry);
    const size = recordEnd(record) - record;
    touched += load<u8>(record + (size >> 1)) + load<u8>(record + size);
  }
  keep(touched);
}
