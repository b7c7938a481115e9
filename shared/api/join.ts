import type { Format } from "./formats.ts";
import type { From, Join, NamedInputs } from "./job.ts";
import type { Key } from "./key.ts";

type RecordOf<Side> = Side extends From<infer Output> ? Output : Side extends Format<infer Read> ? Read : never;

/** A side is null in the records that the other side keeps. */
type Joined<Sides, Kept> = {
  readonly [Name in keyof Sides]: RecordOf<Sides[Name]> | ([Exclude<Kept, Name>] extends [never] ? never : null);
};

export interface JoinOptions<Sides, Kept> {
  /** The key of each side's records. A key that is `null` or `undefined`, or a tuple that holds one, matches nothing. */
  readonly on: { readonly [Name in keyof Sides]: (record: RecordOf<Sides[Name]>) => JoinKey };
  /** The sides whose records stay when they have no match. @default neither: an inner join */
  readonly keep?: readonly Kept[];
  /** Joins in the shuffle even if a side is small. @default chosen from the sizes */
  readonly method?: "shuffle";
}

type JoinKey = Key | undefined | readonly (Exclude<Key, readonly unknown[]> | undefined)[];

/** An input whose records are the pairs of records, one from each of two sides, that have equal keys. */
export function join<Sides extends NamedInputs, Kept extends keyof Sides = never>(
  sides: Sides,
  options: JoinOptions<NoInfer<Sides>, Kept>,
): Join<NoInfer<Joined<Sides, Kept>>> {
  return { ...options, kind: "join", sides } as unknown as Join<Joined<Sides, Kept>>;
}
