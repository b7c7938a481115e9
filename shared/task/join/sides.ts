import type { Join } from "../../api/job.ts";

/** The two sides of a join, by the part that they play in it. */
export interface Sides {
  readonly keepsSmall: boolean;
  readonly keepsLarge: boolean;
  readonly keyOfLarge: (record: unknown) => unknown;
  /** The record that `map` gets. */
  readonly pair: (small: unknown, large: unknown) => unknown;
}

export function sidesOf({ sides, on, keep = [] }: Join, small: string): Sides {
  const [first, second] = Object.keys(sides) as [string, string];
  const large = small === first ? second : first;
  // The fields are in the order in which the job names them, whichever side is the small one.
  const pair: Sides["pair"] =
    small === first
      ? (ofSmall, ofLarge) => ({ [first]: ofSmall, [second]: ofLarge })
      : (ofSmall, ofLarge) => ({ [first]: ofLarge, [second]: ofSmall });
  return { keepsSmall: keep.includes(small), keepsLarge: keep.includes(large), keyOfLarge: on[large]!, pair };
}

export function swapped({ keepsSmall, keepsLarge, pair }: Omit<Sides, "keyOfLarge">): Omit<Sides, "keyOfLarge"> {
  return { keepsSmall: keepsLarge, keepsLarge: keepsSmall, pair: (small, large) => pair(large, small) };
}
