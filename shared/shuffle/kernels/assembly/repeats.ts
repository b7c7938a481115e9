// Tells whether the sort buffer has a key already. It may forget keys, so it needs neither to grow in place nor to search far.

import { keyStart, sharedBytes, wordAt } from "./records";
import { records } from "./sort-buffer";
import { mix } from "./table";

/** A slot is a key's hash, and the address of its record. A bucket of them is one line of the cache. */
const SLOT: u32 = 8;
const BUCKET: u32 = 64;

let slots: u32 = 0;
let slotBytes: u32 = 0;

export function forgetKeys(slotsAt: u32, size: u32): void {
  slots = slotsAt;
  slotBytes = size;
  memory.fill(slots, 0, size);
}

export function isRepeat(position: u32, keyAt: u32, keyEnd: u32): bool {
  const key = records + keyAt;
  const length = i32(keyEnd - keyAt);
  let hash: u64 = 0;
  for (let at = 0; at < length; at += 8) hash = mix(mix(hash ^ wordAt(key + at, length - at)));
  const bucket = slots + (u32(hash >> 32) & (slotBytes - BUCKET));
  let slot = bucket;
  for (; slot < bucket + BUCKET && load<u32>(slot, 4) !== 0; slot += SLOT) {
    if (load<u32>(slot) === u32(hash) && sharedBytes(key, keyStart(load<u32>(slot, 4)), length) === length) return true;
  }
  if (slot === bucket + BUCKET) slot = bucket + (u32(hash) & (BUCKET - SLOT));
  store<u32>(slot, u32(hash));
  store<u32>(slot, records + position, 4);
  return false;
}
