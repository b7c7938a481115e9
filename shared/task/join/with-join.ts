import type { Split } from "../../ledger/split.ts";
import { joinOf } from "../../planner/join-keys.ts";
import { type Attempt, shuffleOf } from "../attempt.ts";
import type { Pieces } from "../pieces.ts";
import type { RecordSource } from "../sources/source.ts";
import { tableOf } from "./join-table.ts";
import { TableJoin } from "./map-join.ts";
import { shuffleJoin } from "./shuffle-join.ts";
import { sidesOf } from "./sides.ts";
import { sideOpener } from "./sorted-side.ts";

/** If a task's stage reads a join, gives it a source of joined records. */
export function withJoin(attempt: Attempt, pieces: Pieces): [Attempt, Pieces] {
  const { job, stagePlan, ledger, oddities: tally, tempDir, limits, deadline } = attempt;
  const join = joinOf(job);
  if (!join || !stagePlan.joins) return [attempt, pieces];
  const sides = sidesOf(join, stagePlan.joins);
  const open = sideOpener(ledger.store, shuffleOf(attempt));
  const file = `the join of ${Object.keys(join.sides).join(" and ")}`;
  let current: TableJoin | undefined;

  async function* inMap(split: Split, from?: number): RecordSource {
    const table = await tableOf(stagePlan.table ?? [], open);
    for await (const batch of await pieces.source(attempt, split, from)) {
      current = new TableJoin(batch, table, sides, tally);
      yield { ...batch, input: "", records: current };
    }
  }

  async function* inShuffle([piece]: Split, from = 0): RecordSource {
    const options = { ...sides, open, tempDir, tally, diskBytes: limits.diskBytes };
    for await (const records of shuffleJoin(piece!.share!, from, options)) {
      yield { records, input: "", file, unit: "record", piece: 0, base: piece!.base };
    }
  }

  const joined = stagePlan.joins.method === "map" ? inMap : inShuffle;
  return [
    { ...attempt, deadline: deadline && { isNear: () => !current?.continues && deadline.isNear() } },
    { ...pieces, source: async (_attempt, split, from) => joined(split, from) },
  ];
}
