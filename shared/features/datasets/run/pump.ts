import { setImmediate as nextTurn } from "node:timers/promises";
import type { Input, SplitPosition } from "../../../seams/source.ts";
import type { DatasetStage } from "../planning/stages.ts";
import { columnLoop } from "./column-loop.ts";
import { groupOf } from "./exchanges/group-rows.ts";
import type { Loop, Stop } from "./loops.ts";
import { groupLoop, recordLoop } from "./loops.ts";
import type { Pausing, StepRun } from "./step-run.ts";

/** V8 would compile a longer loop twice: once while it runs, and once for its next call. */
const ROWS_AT_ONCE = 64;

/** One row is timed for this many calls of a loop. */
const SAMPLE_EVERY = 16;

/** After this many calls a task lets its downloads and uploads move on. */
const CALLS_AT_ONCE = 512;

/** Takes a stage's input through its steps. Tells where it has stopped, if the deadline came before the end of its files. */
export async function pump(run: StepRun, stage: DatasetStage, input: Input): Promise<SplitPosition | undefined> {
  const { context } = run.runner;
  const driver = new LoopDriver(run);
  if ("windows" in input) {
    const loop = groupLoop(run, stage);
    const hasKeys = ["aggregate", "mapGroups"].includes(stage.reads[0]!.to.kind);
    for await (const window of input.windows) {
      if (hasKeys) context.group = groupOf(window);
      await driver.drain(loop, window);
    }
    return undefined;
  }
  const loops = new Map<string, Loop<never>>();
  for await (const batch of input.records()) {
    const { records } = batch;
    const columns = records.columns?.();
    const kind = JSON.stringify([batch.input, columns?.fields]);
    if (!loops.has(kind)) {
      const { deadline } = input;
      loops.set(
        kind,
        columns ? columnLoop(run, stage, columns.fields, deadline) : recordLoop(run, stage, batch.input, deadline),
      );
    }
    // Only the user's own files are worth naming in a message.
    if (stage.root.step.kind === "read" && stage.makesRoot)
      Object.assign(context, { file: batch.file, loggedFolders: batch.folders, unit: batch.unit, records });
    const stop = await driver.drain(loops.get(kind)!, (columns ?? records) as never);
    if (stop === "out of time") return { piece: batch.piece, offset: records.offset };
  }
  return undefined;
}

class LoopDriver {
  private readonly run: StepRun;
  private calls = 0;

  constructor(run: StepRun) {
    this.run = run;
  }

  async drain<Rows>(loop: Loop<Rows>, rows: Rows): Promise<Stop> {
    const { runner, clock, pausing } = this.run;
    clock.endPhase("reading");
    for (;;) {
      const stop = await runner.call(() => this.callSome(loop, rows));
      clock.endPhase("loop");
      const full = pausing.some(isFull);
      for (const each of pausing) if (each.full) await each.flush();
      if (!full || stop !== "more") await nextTurn();
      clock.endPhase("shuffling");
      if (stop !== "more") return stop;
    }
  }

  private callSome<Rows>(loop: Loop<Rows>, rows: Rows): Stop {
    const { clock, pausing } = this.run;
    for (let left = CALLS_AT_ONCE; left > 0; left--) {
      const isSample = this.calls++ % SAMPLE_EVERY === 0;
      if (isSample) clock.startSample();
      const stop = loop(rows, isSample ? 1 : ROWS_AT_ONCE);
      if (isSample) clock.endSample();
      if (stop !== "more" || pausing.some(isFull)) return stop;
    }
    return "more";
  }
}

function isFull({ full }: Pausing): boolean {
  return full;
}
