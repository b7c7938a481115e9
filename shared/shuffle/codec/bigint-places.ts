import type { Key } from "../../api/key.ts";
import type { Span } from "./bytes.ts";
import { readValue } from "./value-reader.ts";
import * as Tag from "./value-tags.ts";
import { writeValue } from "./value-writer.ts";

// The keys 1 and 1n have the same bytes, so that they sort, hash and group as one. A record whose key had bigints
// says where in a note at the start of its value, which no comparison looks at.

/** A bit for each element of a key that was a bigint. A key that is no tuple has the lowest. */
export type BigintPlaces = number | bigint;

const SMALL_PLACES = 30;

export function withPlace(places: BigintPlaces, place: number): BigintPlaces {
  return place < SMALL_PLACES ? Number(places) | (1 << place) : BigInt(places) | (1n << BigInt(place));
}

/** Call between a record's key and its value. */
export function writeBigintPlaces(out: Span, places: BigintPlaces): void {
  if (places === 0) return;
  out.put(Tag.BIGINT_PLACES);
  writeValue(out, places, 0);
}

export function readBigintPlaces(from: Span, valueAt: number): BigintPlaces {
  if (from.bytes[valueAt] !== Tag.BIGINT_PLACES) return 0;
  from.at = valueAt + 1;
  return readValue(from) as BigintPlaces;
}

/** Gives a decoded key the types that it was emitted with. */
export function withBigints(key: Key, places: BigintPlaces): Key {
  if (places === 0) return key;
  if (!Array.isArray(key)) return BigInt(key as number);
  const wasBigint = (place: number): boolean =>
    typeof places === "number"
      ? place < SMALL_PLACES && (places >> place) % 2 === 1
      : (places >> BigInt(place)) % 2n === 1n;
  return key.map((element, place) => (wasBigint(place) ? BigInt(element) : element));
}
