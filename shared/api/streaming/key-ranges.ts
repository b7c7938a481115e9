import { UsageError } from "../../base/errors.ts";
import type { KeyRange } from "./spec.ts";

/** Reads options such as `-k1,1 -k2.3,2nr`, which are those of `sort`. `property` names them in a message. */
export function parseKeyRanges(options: string, property: string): KeyRange[] {
  // Hadoop passes over any other word, so jobs hold them and rely on their having no effect.
  const words: string[] = options.replace(/-k\s+/g, "-k").match(/\S+/g) ?? [];
  const overall = {
    numeric: words.includes("-n") || words.includes("-nr"),
    reverse: words.includes("-r") || words.includes("-nr"),
  };
  const ranges = words.filter((word) => word.startsWith("-k")).map((word) => parseRange(word, property));
  if (ranges.length === 0 && options !== "") ranges.push(parseRange("-k1", property));
  return ranges.map((range) => (range.numeric || range.reverse ? range : { ...range, ...overall }));
}

function parseRange(word: string, property: string): KeyRange {
  const match = /^-k(0*[1-9]\d*)(?:\.(0*[1-9]\d*))?[nr]*(?:,(\d+)(?:\.(\d+))?[nr]*)?$/.exec(word);
  if (!match) {
    throw new UsageError(
      `${word} in ${property} is not a range of the key. Write -kF[.C][,F[.C]], counted from 1, ` +
        "with n for numeric and r for reverse: -k2,2nr.",
    );
  }
  const [, firstField, firstByte = 1, lastField = 0, lastByte = 0] = match;
  return {
    firstField: Number(firstField),
    firstByte: Number(firstByte),
    lastField: Number(lastField),
    lastByte: Number(lastByte),
    numeric: word.includes("n"),
    reverse: word.includes("r"),
  };
}
