import type { RecordBatch } from "../../../formats/reader.ts";
import type { Deadline } from "../../../seams/attempt.ts";
import type { ReduceInput } from "../../../shuffle/read/reduce-input.ts";
import type { DatasetStage } from "../planning/stages.ts";
import { isShuffle } from "../planning/stages.ts";
import { SHUFFLING } from "./clock.ts";
import { withRow } from "./code.ts";
import { groupRowCode } from "./exchanges/group-rows.ts";
import { Packing } from "./exchanges/packing.ts";
import type { StepRun } from "./step-run.ts";
import { NO_ROW } from "./step-run.ts";

/** Why a loop has stopped. It returns "more" after some rows, and as soon as something is full. */
export type Stop = "more" | "ended" | "out of time";

/** Takes at most so many rows of its input through a stage's steps. */
export type Loop<Input> = (input: Input, most: number) => Stop;

/** The code that every loop has. */
export function loopParts({ clock, pausing, code }: StepRun): { enter(part: number): string; isFull: string } {
  return {
    enter: (part) => code.write`if (${clock}.isOn) ${clock}.enter(${part});`,
    isFull: pausing.map((each) => code.write`${each}.full`).join(" || "),
  };
}

export function recordLoop(
  run: StepRun,
  stage: DatasetStage,
  input: string,
  deadline: Deadline | undefined,
): Loop<RecordBatch> {
  const { write } = run.code;
  const { enter, isFull } = loopParts(run);
  const stored = stage.reads.find((exchange) => exchange.name === input && !isShuffle(exchange));
  const row = stored ? new Packing(run.code, stored).unpack("record") : "record";
  const next = run.receivers.get(stage.root)!;
  return run.code.compile(write`(records, most) => {
    for (; most > 0; most--) {
      if (!records.next()) return "ended";
      ${deadline ? write`if (${deadline}.isNear()) return "out of time";` : ""}
      const { record, problem } = records;
      ${enter(SHUFFLING)}
      if (problem !== undefined) ${run.runner.context}.reject(problem);
      else if (${stage.reads[0]?.role === "side" ? write`record !== ${NO_ROW}` : "true"}) {
        ${run.attempt.id.phase === "map" ? write`${run.attempt.counters}.mapInputRecords++;` : ""}
        ${stage.makesRoot ? run.give(stage.root.step, row, next) : withRow(row, next.code)}
      }
      if (${isFull}) break;
    }
    return "more";
  }`);
}

export function groupLoop(run: StepRun, stage: DatasetStage): Loop<ReduceInput> {
  const { enter, isFull } = loopParts(run);
  const [exchange, next] = [stage.reads[0]!, run.receivers.get(stage.root)!];
  return run.code.compile(run.code.write`(input, most) => {
    const { groups } = input;
    for (; most > 0; most--) {
      let made;
      try { ${groupRowCode(run, exchange)} } catch (error) { throw ${run.failureOf(exchange.to)}(error); }
      ${enter(SHUFFLING)}
      ${stage.makesRoot ? run.give(stage.root.step, "made", next) : withRow("made", next.code)}
      if (${isFull}) break;
    }
    return "more";
  }`);
}
