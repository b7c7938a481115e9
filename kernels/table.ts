// Finds the record of each key by open addressing. Keys come a queue at a time: a large table misses the cache at
// nearly every key, and the processor can wait for many slots at once only if one tight loop asks for them.

import { copy, keep, keyEnd, keyStart, recordEnd, sharedBytes, wordAt, writeHeader } from "./records";
import { records } from "./sort-buffer";

/**
 * A slot is eight bytes, four more, and the address of the key's state. A key of up to 12 bytes is in the first two, so
 * finding it reads nothing else. For a longer one they hold a zero byte, with which no key begins, and its hash; and
 * the key's address.
 */
const SLOT: u32 = 16;
const INLINE_BYTES = 12;

/** For each key of a queue: the first 12 bytes of its slot, its first slot, the key, and then what is found. */
const PROBE: u32 = 40;
const FIRST_SLOT: u32 = 12;
const KEY: u32 = 16;
const LENGTH: u32 = 20;
const AMOUNT: u32 = 24;
const PLACE: u32 = 32;
const PROBES = u32(memory.data(256 * i32(PROBE), 8));

let slots: u32 = 0;
let slotBytes: u32 = 0;
/** The bytes after a key that count as part of it. A record holds them at the start of its value, before the state. */
let suffixBytes: i32 = 0;
let stateBytes: i32 = 0;
let blank: f64 = 0;
/** Where the next record goes. */
let end: u32 = 0;

export function layOutTable(slotsAt: u32, suffix: i32, state: i32, firstFloat: f64): void {
  slots = slotsAt;
  suffixBytes = suffix;
  stateBytes = state;
  blank = firstFloat;
}

export function rebuild(size: u32, recordBytes: u32): void {
  slotBytes = size;
  memory.fill(slots, 0, size);
  for (let record = records; record < records + recordBytes; record = recordEnd(record)) enter(record);
}

function enter(record: u32): void {
  const key = keyStart(record);
  const place = keyEnd(record) + suffixBytes;
  prepare(PROBES, key, i32(place - key));
  let slot = load<u32>(PROBES, FIRST_SLOT);
  while (load<u32>(slots + slot, 12) !== 0) slot = (slot + SLOT) & (slotBytes - 1);
  fill(slots + slot, PROBES, key, place);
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
  let touched: u32 = 0;
  for (let probe = PROBES; probe < last; probe += PROBE) touched += load<u32>(slots + load<u32>(probe, FIRST_SLOT));
  keep(touched);
  end = records + recordBytes;
  for (let probe = PROBES; probe < last; probe += PROBE) store<u32>(probe, find(probe), PLACE);
  return end - records;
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
  store<u32>(probe, u32(mix(mix(head) ^ tail)) & (slotBytes - SLOT), FIRST_SLOT);
  store<u32>(probe, key, KEY);
  store<u32>(probe, length, LENGTH);
}

function mix(word: u64): u64 {
  const product = word * ((u64(0x9e3779b9) << 32) | 0x7f4a7c15);
  return product ^ (product >> 32);
}

function find(probe: u32): u32 {
  const head = load<u64>(probe);
  let at = load<u32>(probe, FIRST_SLOT);
  while (true) {
    const slot = slots + at;
    at = (at + SLOT) & (slotBytes - 1);
    const place = load<u32>(slot, 12);
    if (place === 0) return insert(probe, slot);
    if (load<u64>(slot) !== head) continue;
    const tail = load<u32>(slot, 8);
    if ((head & 255) !== 0 ? tail === load<u32>(probe, 8) : isAt(probe, tail)) return place;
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
  store<f64>(place, blank);
  v128.store(place, i8x16.splat(0), 8);
  end = place + stateBytes;
  fill(slot, probe, key, place);
  return place;
}

function fill(slot: u32, probe: u32, key: u32, place: u32): void {
  store<u64>(slot, load<u64>(probe));
  store<u32>(slot, load<u8>(probe) === 0 ? key : load<u32>(probe, 8), 8);
  store<u32>(slot, place, 12);
}

export function addAmounts(count: u32): bool {
  const last = PROBES + count * PROBE;
  let touched: u32 = 0;
  for (let probe = PROBES; probe < last; probe += PROBE) touched += load<u8>(load<u32>(probe, PLACE));
  keep(touched);
  let anyLost = 0;
  for (let probe = PROBES; probe < last; probe += PROBE) {
    const place = load<u32>(probe, PLACE);
    const lost = add(place + 8, add(place, load<f64>(probe, AMOUNT)));
    store<f64>(probe, lost, AMOUNT);
    anyLost |= i32(lost !== 0);
  }
  return anyLost !== 0;
}

/** Returns exactly what the addition has lost by rounding (Knuth's two-sum). */
function add(at: u32, amount: f64): f64 {
  const sum = load<f64>(at);
  const total = sum + amount;
  const share = total - sum;
  store<f64>(at, total);
  return sum - (total - share) + (amount - share);
}

export function placeAt(turn: u32): u32 {
  return load<u32>(PROBES + turn * PROBE, PLACE) - records;
}

export function lostAt(turn: u32): f64 {
  return load<f64>(PROBES + turn * PROBE, AMOUNT);
}
