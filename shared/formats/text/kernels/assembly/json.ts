// Picks members from lines that are valid JSON objects. Any other line is left to `JSON.parse`, which says what is wrong.

import {
  ABSENT,
  FALSE,
  FULL_SLOT_BYTES,
  INPUT,
  JSON_TEXT,
  MOST_FIELDS,
  NULL,
  PLAN,
  SCRATCH,
  SLOTS,
  STRING,
  TRUE,
} from "../memory-map";
import {
  afterSpaces,
  afterString,
  afterValue,
  byteAt,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  FALS_WORD,
  NULL_WORD,
  OPEN_OBJECT,
  POINT,
  plainTextEnd,
  TRUE_WORD,
} from "./json-values";
import {
  addText,
  begin,
  beginText,
  CR,
  endLine,
  LF,
  lineEndFrom,
  MINUS,
  putNumber,
  QUOTE,
  SPACE,
  sameBytes,
  slotAfter,
} from "./slots";

// The words of the plan, which `json/pick-plan.ts` writes.
const COLUMN_COUNT = PLAN;
/** Four words for each: where its name is and how long, and the same for its folded name. */
const COLUMNS = PLAN + 4;

/** Four words for each member of the current object: where its key is and how long, and where its value begins and ends. */
const MEMBERS: usize = SCRATCH;
/** For each column, the address of its member, or one of the two below. */
const CHOSEN: usize = MEMBERS + MOST_FIELDS * 16;
const NO_MEMBER: usize = 0;
const IN_DOUBT: usize = 1;

let membersEnd: usize = 0;
/** Most lines have the keys of the line before, and then its choice of members holds. */
let keysChanged = true;

/** Takes the length of the input, and returns that of the slots. */
export function pickJson(length: usize): usize {
  const end: usize = <usize>INPUT + length;
  begin(end);
  membersEnd = MEMBERS;
  keysChanged = true;
  let slot: usize = SLOTS;
  for (let line: usize = INPUT; line < end && slot < <usize>(SLOTS + FULL_SLOT_BYTES); ) {
    const lineEnd = readObject(line);
    if (!lineEnd) keysChanged = true;
    const picked = lineEnd !== 0 && (!keysChanged || chooseMembers());
    if (picked) putMembers(slot);
    line = endLine(slot, picked, line, lineEnd ? lineEnd : lineEndFrom(line));
    slot = slotAfter(slot, picked ? load<u32>(COLUMN_COUNT) + 1 : 1);
  }
  return slot - SLOTS;
}

/** Returns the line's end, or 0 if it is invalid, has no members, or has an escape in a key. */
function readObject(line: usize): usize {
  let at = inline.always(afterSpaces(line));
  if (byteAt(at) !== OPEN_OBJECT) return 0;
  let member = MEMBERS;
  do {
    at = inline.always(afterSpaces(at + 1));
    if (byteAt(at) !== QUOTE || member === CHOSEN) return 0;
    const key = at + 1;
    at = inline.always(plainTextEnd(key));
    if (byteAt(at) !== QUOTE) return 0;
    if (member >= membersEnd || !inline.always(hasKey(member, key, at - key))) {
      keysChanged = true;
      store<usize>(member, key);
      store<usize>(member, at - key, 4);
    }
    at = inline.always(afterSpaces(at + 1));
    if (byteAt(at) !== COLON) return 0;
    at = inline.always(afterSpaces(at + 1));
    store<usize>(member, at, 8);
    at = byteAt(at) === QUOTE ? inline.always(afterString(at + 1)) : afterValue(at, 0);
    if (!at) return 0;
    store<usize>(member, at, 12);
    member += 16;
    at = inline.always(afterSpaces(at));
  } while (byteAt(at) === COMMA);
  if (member !== membersEnd) keysChanged = true;
  membersEnd = member;
  if (byteAt(at) !== CLOSE_OBJECT) return 0;
  at = inline.always(afterSpaces(at + 1));
  return byteAt(at) === LF || byteAt(at) === CR ? at : 0;
}

function hasKey(member: usize, key: usize, length: usize): bool {
  return load<usize>(member, 4) === length && inline.always(sameBytes(load<usize>(member), key, length));
}

function chooseMembers(): bool {
  for (let column: u32 = 0; column < load<u32>(COLUMN_COUNT); column++) {
    const member = memberFor(COLUMNS + column * 16);
    if (member === IN_DOUBT) return false;
    store<usize>(CHOSEN + column * 4, member);
  }
  keysChanged = false;
  return true;
}

/** The last member with the very name, or else the only one that spells it otherwise. */
function memberFor(column: usize): usize {
  for (let member = membersEnd - 16; member >= MEMBERS; member -= 16) {
    if (inline.always(hasKey(member, PLAN + load<u32>(column), load<usize>(column, 4)))) return member;
  }
  let found = NO_MEMBER;
  for (let member = MEMBERS; member < membersEnd; member += 16) {
    const alike = ifFoldsTo(member, PLAN + load<u32>(column, 8), load<usize>(column, 12));
    if (alike === NO_MEMBER) continue;
    if (alike === IN_DOUBT || found !== NO_MEMBER) return IN_DOUBT;
    found = member;
  }
  return found;
}

/** Does what `foldName` does, as far as both names are ASCII. */
function ifFoldsTo(member: usize, folded: usize, length: usize): usize {
  let matched: usize = 0;
  for (let at = load<usize>(member), end = at + load<usize>(member, 4); at < end; at++) {
    const byte = byteAt(at);
    if (byte === SPACE || byte === MINUS || byte === 0x5f) continue;
    const wanted = matched < length ? byteAt(folded + matched) : 0;
    if ((byte | wanted) >= 0x80) return IN_DOUBT;
    if ((byte - 0x41 < 26 ? byte | 0x20 : byte) !== wanted) return NO_MEMBER;
    matched++;
  }
  return matched === length ? member : NO_MEMBER;
}

function putMembers(lineSlot: usize): void {
  for (let column: u32 = 0; column < load<u32>(COLUMN_COUNT); column++) {
    const slot = slotAfter(lineSlot, column + 1);
    const member = load<usize>(CHOSEN + column * 4);
    if (member === NO_MEMBER) store<u32>(slot, ABSENT);
    else inline.always(putValue(slot, load<usize>(member, 8), load<usize>(member, 12)));
  }
}

function putValue(slot: usize, start: usize, end: usize): void {
  const word = load<u32>(start);
  if (byteAt(start) === QUOTE && inline.always(plainTextEnd(start + 1)) === end - 1) {
    beginText(slot, STRING);
    inline.always(addText(slot, start + 1, end - 1));
  } else if (word === NULL_WORD) store<u32>(slot, NULL);
  else if (word === TRUE_WORD) store<u32>(slot, TRUE);
  else if (word === FALS_WORD) store<u32>(slot, FALSE);
  else if (!inline.always(putNumber(slot, start, end, POINT))) {
    beginText(slot, JSON_TEXT);
    addText(slot, start, end);
  }
}
