import type { Key, Scalar } from "../../api/key.ts";
import { asDecimal } from "../../api/key-order.ts";
import { DATE_KINDS, kindOfDate, nanosOf, storedDate } from "../../api/values/dates.ts";
import type { Decimal, Numeric } from "../../api/values/decimal.ts";
import { bigintOf } from "../../base/int64.ts";
import type { Span } from "./bytes.ts";
import { readValue } from "./value-reader.ts";
import * as Tag from "./value-tags.ts";
import { writeString } from "./value-writer.ts";

// The keys 1, 1n and 1.00 have the same bytes, so that they sort, hash and group as one, and so do a day and its
// midnight. A record says what its key's bytes leave out in a note at the start of its value, which no comparison looks at.

/** A character for each element of a key, up to the last that needs one, or 0 if none does. */
export type KeyTypes = string | 0;

/** The codes below this are the kinds of dates, of which the first stands for any element that needs no note. */
const BIGINT = DATE_KINDS.length;
/** Plus the scale. */
const DECIMAL = BIGINT + 1;

export function withType(types: KeyTypes, place: number, element: bigint | Decimal | Date): KeyTypes {
  const code =
    typeof element === "bigint"
      ? BIGINT
      : element instanceof Date
        ? DATE_KINDS.indexOf(kindOfDate(element))
        : DECIMAL + element.scale;
  if (code === 0) return types;
  const last = lastMade[place];
  if (last?.before === types && last.code === code) return last.types;
  lastMade[place] = { before: types, code, types: (types || "").padEnd(place, "\0") + String.fromCharCode(code) };
  return lastMade[place].types;
}

/** For each place. Most keys have the types of the one before, and then get the very same string. */
const lastMade: { readonly before: KeyTypes; readonly code: number; readonly types: string }[] = [];

/** Call between a record's key and its value. */
export function writeKeyTypes(out: Span, types: KeyTypes): void {
  if (types === 0) return;
  out.put(Tag.KEY_TYPES);
  writeString(out, types);
}

export function readKeyTypes(from: Span, valueAt: number): KeyTypes {
  if (from.bytes[valueAt] !== Tag.KEY_TYPES) return 0;
  from.at = valueAt + 1;
  if (from.bytes[from.at] !== Tag.SHORT_ASCII + 1) return readValue(from) as KeyTypes;
  from.at += 2;
  return String.fromCharCode(from.bytes[valueAt + 2]!);
}

/** Moves to a record's value, past any note on its key. */
export function skipKeyTypes(from: Span, valueAt: number): void {
  from.at = valueAt;
  readKeyTypes(from, valueAt);
}

/** Gives a decoded key the types that it was emitted with. */
export function withKeyTypes(key: Key, types: KeyTypes): Key {
  if (types === 0) return key;
  if (!Array.isArray(key)) return typed(key as Scalar, types.charCodeAt(0));
  return key.map((element, place) => (place < types.length ? typed(element, types.charCodeAt(place)) : element));
}

function typed(element: Scalar, code: number): Scalar {
  if (code === 0) return element;
  if (code === BIGINT) return Number.isSafeInteger(element) ? bigintOf(element as number) : BigInt(element as number);
  if (code >= DECIMAL) return asDecimal(element as Numeric).round(code - DECIMAL);
  return storedDate((element as Date).getTime(), DATE_KINDS[code]!, nanosOf(element as Date));
}
