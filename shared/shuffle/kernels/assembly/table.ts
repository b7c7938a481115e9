// Finds the record of each key by open addressing. Keys come a queue at a time: a large table misses the cache at
// nearly every key, and the processor can wait for many slots at once only if one tight loop asks for them.

import { copy, keep, keyEnd, keyStart, recordEnd, setValueBytes, sharedBytes, wordAt, writeHeader } from "./records";
import { records } from "./sort-buffer";
import { addTo, clearSum, encodeSum } from "./sums";

/**
 * A slot is eight bytes, four more, the address of the key's state, and its sum. A key of up to 12 bytes is in the first
 * two, so adding to it reads nothing else. For a longer one they hold a zero byte, with which no key begins, and its
 * hash; and the key's address.
 */
const SLOT: u32 = 32;
const INLINE_BYTES = 12;
const PLACE: u32 = 12;
const SUM: u32 = 16;

/** A state is a pair of floats, which is out of date until `settle`, eight bytes for the caller, and any further pairs. */
export const FIRST_STATE_BYTES: u32 = 24;

/** For each key of a queue: the first 12 bytes of its slot, the slot to try and then its own, the key, and an amount. */
const PROBE: u32 = 32;
const AT: u32 = 12;
const KEY: u32 = 16;
const LENGTH: u32 = 20;
const AMOUNT: u32 = 24;
const QUEUE_LENGTH: u32 = 256;
const PROBES = u32(memory.data(i32(QUEUE_LENGTH * PROBE), 8));

let slots: u32 = 0;
let slotBytes: u32 = 0;
/** The bytes after a key that count as part of it. A record holds them at the start of its value, before the state. */
let suffixBytes: i32 = 0;
let stateBytes: u32 = 0;
/** Where the next record goes. */
let end: u32 = 0;

export function layOutTable(slotsAt: u32, suffix: i32, morePairs: u32): void {
  stateBytes = FIRST_STATE_BYTES + 16 * morePairs;
  slots = slotsAt;
  suffixBytes = suffix;
}

export function settle(): void {
  for (let slot = slots; slot < slots + slotBytes; slot += SLOT) {
    const place = load<u32>(slot, PLACE);
    // An empty slot is copied to no purpose, which costs less than a branch that cannot be foreseen.
    v128.store(select<u32>(place, slot + SUM, place !== 0), v128.load(slot, SUM));
  }
}

export function rebuild(size: u32, recordBytes: u32): void {
  if (recordBytes > 0) settle();
  slotBytes = size;
  memory.fill(slots, 0, size);
  for (let record = records; record < records + recordBytes; ) record = enterSome(record, records + recordBytes);
}

function enterSome(start: u32, stop: u32): u32 {
  let record = start;
  let last = PROBES;
  for (; record < stop && last < PROBES + QUEUE_LENGTH * PROBE; last += PROBE) {
    prepare(last, keyStart(record), keyEnd(record) - keyStart(record) + suffixBytes);
    record = recordEnd(record);
  }
  prefetch(last);
  for (let probe = PROBES; probe < last; probe += PROBE) {
    let at = load<u32>(probe, AT);
    while (load<u32>(slots + at, PLACE) !== 0) at = (at + SLOT) & (slotBytes - 1);
    fill(slots + at, probe, load<u32>(probe, KEY));
  }
  return record;
}

export function lookUp(position: u32, count: u32, recordBytes: u32): u32 {
  const last = PROBES + count * PROBE;
  let entry = records + position;
  for (let probe = PROBES; probe < last; probe += PROBE) {
    const length = load<i32>(entry);
    store<f64>(probe, load<f64>(entry, 4), AMOUNT);
    prepare(probe, entry + 12, length);
    entry += 12 + length;
  }
  prefetch(last);
  end = records + recordBytes;
  for (let probe = PROBES; probe < last; probe += PROBE) store<u32>(probe, find(probe), AT);
  return end - records;
}

/** The slot after a key's first is often needed too, and may be in the next line of the cache. */
function prefetch(last: u32): void {
  let touched: u32 = 0;
  for (let probe = PROBES; probe < last; probe += PROBE) {
    const slot = slots + load<u32>(probe, AT);
    touched += load<u32>(slot) + load<u32>(slot, SLOT);
  }
  keep(touched);
}

function prepare(probe: u32, key: u32, length: i32): void {
  let head = wordAt(key, length);
  let tail = u32(wordAt(key + 8, length - 8));
  if (length > INLINE_BYTES) {
    for (let at = 8; at < length; at += 8) head = mix(head) ^ wordAt(key + at, length - at);
    head = mix(head) & ~u64(255);
    tail = 0;
  }
  store<u64>(probe, head);
  store<u32>(probe, tail, 8);
  store<u32>(probe, u32(mix(mix(head) ^ tail)) & (slotBytes - SLOT), AT);
  store<u32>(probe, key, KEY);
  store<u32>(probe, length, LENGTH);
}

export function mix(word: u64): u64 {
  const product = word * ((u64(0x9e3779b9) << 32) | 0x7f4a7c15);
  return product ^ (product >> 32);
}

function find(probe: u32): u32 {
  const head = load<u64>(probe);
  let at = load<u32>(probe, AT);
  while (true) {
    const slot = slots + at;
    at = (at + SLOT) & (slotBytes - 1);
    if (load<u32>(slot, PLACE) === 0) return insert(probe, slot);
    if (load<u64>(slot) !== head) continue;
    const tail = load<u32>(slot, 8);
    if ((head & 255) !== 0 ? tail === load<u32>(probe, 8) : isAt(probe, tail)) return slot;
  }
}

function isAt(probe: u32, key: u32): bool {
  const length = load<i32>(probe, LENGTH);
  return sharedBytes(load<u32>(probe, KEY), key, length) === length;
}

function insert(probe: u32, slot: u32): u32 {
  const length = load<i32>(probe, LENGTH);
  const key = writeHeader(end, length - suffixBytes, suffixBytes + stateBytes);
  copy(key, load<u32>(probe, KEY), length);
  const place = key + length;
  clearSum(place);
  store<u64>(place, 0, 16);
  end = place + stateBytes;
  for (let pair = place + FIRST_STATE_BYTES; pair < end; pair += 16) clearSum(pair);
  fill(slot, probe, key);
  return slot;
}

function fill(slot: u32, probe: u32, key: u32): void {
  const place = key + load<u32>(probe, LENGTH);
  store<u64>(slot, load<u64>(probe));
  store<u32>(slot, load<u8>(probe) === 0 ? key : load<u32>(probe, 8), 8);
  store<u32>(slot, place, PLACE);
  v128.store(slot, v128.load(place), SUM);
}

export function addAmounts(count: u32): bool {
  let anyLost = 0;
  for (let probe = PROBES; probe < PROBES + count * PROBE; probe += PROBE) {
    const lost = addTo(load<u32>(probe, AT) + SUM, load<f64>(probe, AMOUNT));
    store<f64>(probe, lost, AMOUNT);
    anyLost |= i32(lost !== 0);
  }
  return anyLost !== 0;
}

export function placeAt(turn: u32): u32 {
  return load<u32>(load<u32>(PROBES + turn * PROBE, AT), PLACE) - records;
}

/** The address of a pair of floats in the state of a key of the last queue. */
export function pairAt(turn: u32, pair: u32): u32 {
  const slot = load<u32>(PROBES + turn * PROBE, AT);
  return pair === 0 ? slot + SUM : load<u32>(slot, PLACE) + FIRST_STATE_BYTES + 16 * (pair - 1);
}

export function lostAt(turn: u32): f64 {
  return load<f64>(PROBES + turn * PROBE, AMOUNT);
}

export function numberAt(turn: u32, fresh: f64): f64 {
  const slot = load<u32>(PROBES + turn * PROBE, AT);
  if (load<f64>(slot, SUM) === 0) store<f64>(slot, fresh, SUM);
  return load<f64>(slot, SUM);
}

export function encodeSums(recordBytes: u32): u32 {
  let total: u32 = 0;
  for (let record = records; record < records + recordBytes; ) {
    const value = keyEnd(record);
    const next = recordEnd(record);
    v128.store(value, v128.load(value + suffixBytes));
    setValueBytes(record, encodeSum(value) - value);
    total += recordEnd(record) - record;
    record = next;
  }
  return total;
}
