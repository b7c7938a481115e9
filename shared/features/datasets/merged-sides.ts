import { sizeNode } from "../../plan/node-plan.ts";
import { shuffleOf } from "../../seams/attempt.ts";
import type { RecordSource, Source } from "../../seams/source.ts";
import { segmentsOf } from "../exchange/map-outputs.ts";
import { storeLayout } from "../files/file-source.ts";
import type { SplitShare } from "../files/split-tasks.ts";
import { splitsStanding } from "../files/work-left.ts";
import { JoinCounter } from "../join/join-keys.ts";
import type { SharePiece } from "../join/join-layout.ts";
import { joinSplits } from "../join/join-layout.ts";
import { joinShares } from "../join/shares.ts";
import { shuffleJoin } from "../join/shuffle-join.ts";
import { sideOpener } from "../join/sorted-side.ts";
import type { Merging, PlannedMerge, SideFacts } from "./planning/notes.ts";
import { oneKeyType } from "./planning/notes.ts";
import { asksOnly, joinOfStage, keeps, stageOf } from "./planning/stages.ts";
import { writtenSide } from "./planning/steps-planner.ts";
import { Code } from "./run/code.ts";
import { Packing } from "./run/exchanges/packing.ts";
import { NO_ROW } from "./run/step-run.ts";
import { RowMerger } from "./run/steps/row-merger.ts";

/** The rows of a join of two datasets that have both been shuffled. */
export const mergedSidesSource: Source<PlannedMerge, SplitShare & Merging> = {
  async plan(planning) {
    const { host, ledger, spec } = planning;
    const stage = stageOf(await planning.job());
    const join = joinOfStage(stage);
    const written = await Promise.all(stage.reads.map((side) => writtenSide(planning, side)));
    const sides = written.map(({ facts }) => facts) as [SideFacts, SideFacts];
    oneKeyType(
      stage.facts,
      join,
      sides.map(({ key }) => key),
    );
    const small = asksOnly(join) || sides[1].bytes <= sides[0].bytes ? 1 : 0;
    const partitions = Array.from({ length: stage.reads[0]!.reducers }, (_, partition) => ({
      small: segmentsOf(written[small]!.outputs.inputOf(partition)),
      large: segmentsOf(written[1 - small]!.outputs.inputOf(partition)),
    }));
    const shares = await joinShares(ledger.store, partitions, host.divideAbove);
    if (shares.flat().length === 0) shares[0] = [{ small: [], large: [] }];
    const bytes = sides[0].bytes + sides[1].bytes;
    const splits = joinSplits({ bytes, partitions: partitions.length }, shares);
    const layout = {
      plan: sizeNode(spec, bytes),
      splitSize: Math.ceil(bytes / partitions.length),
      splits,
      scanned: [],
    };
    const { node, source } = await storeLayout(planning, new Map(), layout);
    return { node, source: { ...source, sides, small } };
  },

  standing(state) {
    const { sides, small } = state.planned.source;
    return splitsStanding(state, { sides, small });
  },

  async read(attempt, { sides, small, split, from }, run) {
    const { job, ledger, tempDir, limits, deadline } = attempt;
    const stage = stageOf(job);
    const join = joinOfStage(stage);
    const code = new Code(`join ${stage.node}`);
    const [mine, theirs] = stage.reads.map(
      (side, at) => `packed${at} && ${new Packing(code, side).unpack(`packed${at}`)}`,
    );
    const merger = new RowMerger(code, stage.facts, join, sides);
    const body = asksOnly(join)
      ? code.write`return (packed1 === null) === ${join.how === "antiJoin"} ? ${mine!} : ${NO_ROW};`
      : `const mine = ${mine}, theirs = ${theirs}; ${merger.code} return merged;`;
    const counter = new JoinCounter();
    const options = {
      largeAt: 1 - small,
      keepsSmall: keeps(join, small),
      keepsLarge: keeps(join, 1 - small),
      packsSmall: false,
      packsLarge: false,
      matchesOnce: asksOnly(join),
      pair: code.compile<(ofSmall: unknown, ofLarge: unknown) => unknown>(
        `(packed${small}, packed${1 - small}) => { ${body} }`,
      ),
      open: sideOpener(ledger.store, shuffleOf(attempt)),
      tempDir,
      counter,
      diskBytes: limits.diskBytes,
    };
    async function* records(): RecordSource {
      for await (const batch of shuffleJoin((split[0] as SharePiece).share, from, options)) {
        yield { records: batch, input: "", file: "", unit: "record", piece: 0, base: 0 };
      }
    }
    const done = await run({ split, records, deadline });
    code.release();
    return { ...done, note: { counts: { rows: [0, 0], matched: counter.matched, keyOwners: merger.keyOwners } } };
  },
};
