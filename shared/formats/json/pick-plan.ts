import type { Column } from "../columns/cell-types.ts";
import { foldName } from "../columns/column-names.ts";
import { MOST_FIELDS } from "../text/kernels/memory-map.ts";
import { encodePlan } from "../text/kernels/pick.ts";
import type { PickPlan } from "../text/picked-lines.ts";
import { type Conversion, type PickedColumn, recordMaker } from "../text/record-maker.ts";

/** What `text/kernels/assembly/json.ts` needs to know of the columns. Undefined if it cannot pick them. */
export function jsonPickPlan(columns: readonly Column[], conversions: readonly Conversion[]): PickPlan | undefined {
  const folded = columns.map(({ name }) => foldName(name));
  // The kernel has room for each member's text once.
  if (new Set(folded).size < folded.length || columns.length > MOST_FIELDS) return undefined;
  const encoded = encodePlan([columns.length, ...columns.flatMap(({ name }, at) => [name, folded[at]!])]);
  const picked = columns.map((column) => ({ ...column, takes: takenBy(column) }));
  return encoded && { kernel: "pickJson", encoded, make: recordMaker(picked), conversions };
}

function takenBy({ type }: Column): PickedColumn["takes"] {
  if (type === undefined) return "all";
  if (type === String) return "strings";
  return type === Number ? "numbers" : "none";
}
