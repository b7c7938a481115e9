import type { Join } from "../../api/job.ts";
import type { JoinPlan } from "../../ledger/join.ts";
import { packingOf } from "../../planner/packed-rows.ts";

/** The two sides of a join, by the part that they play in it. */
export interface Sides {
  readonly keepsSmall: boolean;
  readonly keepsLarge: boolean;
  /** Whether `pair` makes new rows of that side's arrays. See `RowPacking`. */
  readonly packsSmall: boolean;
  readonly packsLarge: boolean;
  readonly keyOfLarge: (record: unknown) => unknown;
  /** The record that `map` gets, from a value of each side or null, and their key. */
  readonly pair: (small: unknown, large: unknown, key: unknown) => unknown;
}

export function sidesOf({ sides, on, keep = [] }: Join, { small, method }: JoinPlan): Sides {
  const [first, second] = Object.keys(sides) as [string, string];
  const large = small === first ? second : first;
  const smallRows = packingOf(sides[small]!);
  // In the map, the large side does not pass through the shuffle.
  const largeRows = method === "shuffle" ? packingOf(sides[large]!) : undefined;
  const isSmallFirst = small === first;
  const pair: Sides["pair"] = (smallValue, largeValue, key) => {
    const ofSmall = smallRows ? smallRows.unpack(smallValue, key) : smallValue;
    const ofLarge = largeRows ? largeRows.unpack(largeValue, key) : largeValue;
    // The fields are in the order in which the job names them, whichever side is the small one.
    return { [first]: isSmallFirst ? ofSmall : ofLarge, [second]: isSmallFirst ? ofLarge : ofSmall };
  };
  return {
    keepsSmall: keep.includes(small),
    keepsLarge: keep.includes(large),
    packsSmall: smallRows !== undefined,
    packsLarge: largeRows !== undefined,
    keyOfLarge: on[large]!,
    pair,
  };
}

export function swapped(sides: Omit<Sides, "keyOfLarge">): Omit<Sides, "keyOfLarge"> {
  return {
    keepsSmall: sides.keepsLarge,
    keepsLarge: sides.keepsSmall,
    packsSmall: sides.packsLarge,
    packsLarge: sides.packsSmall,
    pair: (small, large, key) => sides.pair(large, small, key),
  };
}
