// Merges sorted sources through a tree of losers, at one comparison a level. Most are settled by the first eight bytes
// of the keys. Of equal keys the earlier source's comes first, which keeps input order.

import { MAX_SOURCES } from "../../../base/merge-width";
import { BLOCK_BYTES, compareKeys, copy, keyEnd, keyStart, prefixAt, recordEnd } from "./records";

/** The prefix of a source that has ended. No key begins with 0xff, so it sorts after all of them. */
const ENDED = u64.MAX_VALUE;

/** A source is the prefix of its current record, that record, and the end of its block. It goes by its address. */
const SOURCE: u32 = 16;
const RECORD: u32 = 8;
const BLOCK_END: u32 = 12;
const SOURCES = u32(memory.data(MAX_SOURCES * i32(SOURCE), 8));
/** Source `s` is leaf `count + s`, and the parent of node `n` is `n >> 1`. */
const LOSERS = u32(memory.data(MAX_SOURCES * 4));

let count: u32 = 0;
let winner: u32 = 0;

export function setBlock(number: u32, start: u32, end: u32): void {
  const source = SOURCES + number * SOURCE;
  store<u32>(source, end, BLOCK_END);
  if (start < end) moveTo(source, start);
  else store<u64>(source, ENDED);
}

function moveTo(source: u32, record: u32): void {
  store<u64>(source, prefixAt(keyStart(record), keyEnd(record)));
  store<u32>(source, record, RECORD);
}

export function beginMerge(sources: u32): void {
  count = sources;
  winner = play(1);
}

/** Plays the first round below a node, and returns its winner. */
function play(node: u32): u32 {
  if (node >= count) return SOURCES + (node - count) * SOURCE;
  const left = play(2 * node);
  const right = play(2 * node + 1);
  const leftWins = precedes(left, right);
  store<u32>(LOSERS + 4 * node, leftWins ? right : left);
  return leftWins ? left : right;
}

export function replay(): void {
  let best = winner;
  for (let node = (count + (best - SOURCES) / SOURCE) >> 1; node > 0; node >>= 1) {
    const rival = load<u32>(LOSERS + 4 * node);
    const rivalWins = precedes(rival, best);
    store<u32>(LOSERS + 4 * node, select<u32>(best, rival, rivalWins));
    best = select<u32>(rival, best, rivalWins);
  }
  winner = best;
}

function precedes(a: u32, b: u32): bool {
  return load<u64>(a) === load<u64>(b) ? winsTie(a, b) : load<u64>(a) < load<u64>(b);
}

function winsTie(a: u32, b: u32): bool {
  const order = load<u64>(a) === ENDED ? 0 : compareKeys(load<u32>(a, RECORD), load<u32>(b, RECORD));
  return order === 0 ? a < b : order < 0;
}

export function mergeSome(block: u32): u32 {
  let to = block;
  while (load<u64>(winner) !== ENDED && to - block < BLOCK_BYTES) {
    const record = load<u32>(winner, RECORD);
    const end = recordEnd(record);
    copy(to, record, end - record);
    to += end - record;
    if (end === load<u32>(winner, BLOCK_END)) {
      store<u32>(winner, 0, RECORD);
      break;
    }
    moveTo(winner, end);
    replay();
  }
  return to - block;
}

export function drySource(): i32 {
  return load<u32>(winner, RECORD) === 0 ? i32((winner - SOURCES) / SOURCE) : -1;
}
