import type { Step, StepOf } from "../../../api/datasets/steps.ts";
import { comesFromRead, inputsOfStep } from "../../../api/datasets/steps.ts";
import { defaultReducers } from "../../../plan/sizing.ts";
import { joinPartitionCount } from "../../join/join-layout.ts";
import type { Fields } from "../analysis/function-use.ts";
import { isGroupedBy } from "../analysis/grouping.ts";
import { neededBy, neededPastKey } from "../analysis/needs.ts";
import { knownColumns } from "./output-columns.ts";
import { asksOnly, countsValues, DatasetStage, type Exchange, type Facts, type Tap } from "./stages.ts";

/** Cuts a pipeline's steps into stages. Steps between two shuffles share a stage, and so do the branches of a step. */
export class StageBuilder {
  private readonly facts: Facts;
  private readonly reducers: number | undefined;
  private readonly taps = new Map<Step, Tap>();
  private exchanges = 0;

  /** `reducers` is the request's own number of partitions, if it has one. */
  constructor(facts: Facts, reducers: number | undefined) {
    this.facts = facts;
    this.reducers = reducers;
  }

  /** A step's rows, as the records of a job. */
  records(step: Step): Exchange {
    return this.send(this.tapOf(step), "records", step, undefined);
  }

  /** If only the rows can tell the output's columns, or its files aim at a size, they are stored first, and written by a stage of their own. */
  output(step: StepOf<"write">): Exchange {
    const isKnown = knownColumns(step.format, this.facts.shapes.get(step)!) !== "unknown";
    const isDirect = isKnown && !step.format.options.fileSize;
    const tap = isDirect ? this.tapOf(step.input) : this.stored(step.input, step, isKnown ? "rows" : "profiled");
    return this.send(tap, "output", step, undefined);
  }

  private tapOf(step: Step): Tap {
    if (!this.taps.has(step)) this.taps.set(step, this.place(step));
    return this.taps.get(step)!;
  }

  private place(step: Step): Tap {
    const shuffled = (from: Tap, role: Exchange["role"], reducers: number, isLast = true): Tap =>
      new DatasetStage(
        this.facts,
        step,
        [this.send(from, role, step, neededPastKey(this.facts.pipeline, step, from.step), reducers)],
        isLast,
      ).root;
    switch (step.kind) {
      case "read":
        return new DatasetStage(this.facts, step, step.among ? [this.records(step.among.rows)] : []).root;
      case "records":
        return new DatasetStage(this.facts, step, []).root;
      case "aggregate":
      case "distinct": {
        const counts = countsValues(step);
        const input = this.tapOf(step.input);
        if (!counts && isGroupedBy(this.facts.pipeline, step.input, step.names)) return this.after(input, step);
        const spread = this.partitions(step.input, step.kind === "aggregate" && !counts);
        if (step.kind === "distinct") return shuffled(input, "distinct", spread);
        const byKey = step.names.length === 0 ? 1 : this.partitions(step.input, true);
        if (!counts) return shuffled(input, "states", byKey);
        // A key's different values are spread over all partitions, so that none has to hold them.
        return shuffled(shuffled(input, "states", spread, false), "counted", byKey);
      }
      case "mapGroups":
        return shuffled(
          this.tapOf(step.input),
          "grouped",
          step.names.length === 0 ? 1 : this.partitions(step.input, false),
        );
      case "orderBy":
        return shuffled(this.tapOf(step.input), "sorted", 1);
      case "limit": {
        const { input } = step;
        if (input.kind !== "orderBy" || !this.isUnshared(input)) return shuffled(this.tapOf(input), "first", 1);
        const sorted = this.send(
          this.tapOf(input.input),
          "first",
          step,
          neededPastKey(this.facts.pipeline, input, input.input),
          1,
        );
        return this.after(new DatasetStage(this.facts, input, [sorted]).root, step);
      }
      case "union":
        return new DatasetStage(
          this.facts,
          step,
          [step.input, step.other].flatMap((each) => this.store(each, step, "rows")),
        ).root;
      case "mapAsync":
      case "mapBatches":
        // Its calls may outlast a task, and only a task that reads records can hand over at any of them.
        return this.after(
          comesFromRead(step.input) ? this.tapOf(step.input) : this.stored(step.input, step, "rows"),
          step,
        );
      case "join":
        return this.join(step);
      default:
        return this.after(this.tapOf(step.input), step);
    }
  }

  /** The side that should be the smaller is shuffled first. The other waits to see whether it can hold that one. */
  private join(step: StepOf<"join">): Tap {
    const inputs = [step.input, step.other] as const;
    const [mine, theirs] = inputs.map((input) => this.facts.sizes.get(input)) as [number, number];
    const reducers = step.how === "crossJoin" ? 1 : (this.reducers ?? joinPartitionCount(mine + theirs));
    // No one task can tell that a held row has no match in any split, so a side that is kept is never joined there.
    const onlyFilters = asksOnly(step) && 2 * mine < theirs;
    const held =
      step.how === "fullJoin" || step.method
        ? undefined
        : onlyFilters || (step.how === "join" && mine < theirs)
          ? 0
          : 1;
    const sides = inputs.map((input, side) => {
      const waits = held !== undefined && side !== held;
      const tap = waits && !this.standsAlone(input) ? this.stored(input, step, "rows") : this.tapOf(input);
      return this.send(tap, "side", step, neededPastKey(this.facts.pipeline, step, input), reducers, side as 0 | 1);
    });
    const stage = new DatasetStage(this.facts, step, sides);
    if (held !== undefined) sides[1 - held]!.writer.feeds = { stage, held: sides[held]!, onlyFilters };
    return stage.root;
  }

  /** Whether a step's stage does nothing but make its rows for one reader, and so may wait. */
  private standsAlone(step: Step): boolean {
    const { stage } = this.tapOf(step);
    return stage.steps.every((each) => this.isUnshared(each));
  }

  private isUnshared(step: Step): boolean {
    return this.facts.pipeline.readersOf(step).length === 1;
  }

  /** A step's rows in a new stage, which reads them from the store. */
  private stored(step: Step, to: Step, role: "rows" | "profiled"): Tap {
    return new DatasetStage(this.facts, step, this.store(step, to, role), this.isSpared(step)).root;
  }

  private store(step: Step, to: Step, role: "rows" | "profiled"): Exchange[] {
    const fields = neededBy(this.facts.pipeline, to, to.kind === "union" ? to.input : step);
    if (to.kind === "union" || !this.isSpared(step)) return [this.send(this.tapOf(step), role, to, fields)];
    return inputsOfStep(step).map((input) => this.send(this.tapOf(input), role, to, fields));
  }

  /** The rows of a union that are to be stored are those of its inputs, so it needs no stage of its own. */
  private isSpared(step: Step): boolean {
    return step.kind === "union" && this.isUnshared(step) && !this.taps.has(step);
  }

  private after(tap: Tap, step: Step): Tap {
    const next = { step, stage: tap.stage, next: [] };
    tap.next.push(next);
    return next;
  }

  private send(tap: Tap, role: Exchange["role"], to: Step, fields: Fields, reducers = 0, side?: 0 | 1): Exchange {
    const exchange = {
      name: `${role}-${this.exchanges++}`,
      role,
      from: tap.step,
      to,
      fields,
      writer: tap.stage,
      reducers,
      side,
    };
    tap.next.push(exchange);
    tap.stage.writes.push(exchange);
    return exchange;
  }

  private partitions(input: Step, combines: boolean): number {
    return this.reducers ?? defaultReducers(this.facts.sizes.get(input)!, combines);
  }
}
