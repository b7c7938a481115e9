import type { Job, Join } from "../api/job.ts";
import type { Key } from "../api/key.ts";
import { packingOf } from "./packed-rows.ts";

export function joinOf({ input }: Job): Join | undefined {
  return input?.kind === "join" ? (input as Join) : undefined;
}

export function matchesNothing(key: unknown): boolean {
  if (typeof key === "string") return false;
  return key === null || key === undefined || (Array.isArray(key) && key.some(matchesNothing));
}

/** The job of a join's first stage, which puts the records of each side into the shuffle under their keys. */
export function keyingJob({ sides, on, keep = [] }: Join, { settings }: Job): Job {
  // A kept record with no key goes under one that no record of the other side can have.
  const [first, second] = Object.keys(sides).map((name, at) => ({
    name,
    keyOf: on[name]!,
    packing: packingOf(sides[name]!),
    isKept: keep.includes(name),
    noKey: at === 0 ? null : [null],
  }));
  return {
    input: sides,
    map({ from, record }: { from: string; record: unknown }, emit): void {
      const side = from === first!.name ? first! : second!;
      const key = side.keyOf(record);
      const hasKey = !matchesNothing(key);
      if (hasKey || side.isKept)
        emit(hasKey ? (key as Key) : side.noKey, side.packing ? side.packing.pack(record, key) : record);
    },
    settings,
  };
}
