import assert from "node:assert/strict";
import { RunError } from "../../../shared/api/errors.ts";
import { coordinate, type Step } from "../../../shared/run/coordinate.ts";
import { failRun, failureOf, recordTaskFailure } from "../../../shared/run/fail.ts";
import type { Host } from "../../../shared/run/host.ts";
import { type Failure, RunRecords } from "../../../shared/run/records.ts";
import { runTask } from "../../../shared/run/task.ts";
import type { TaskRef, Wave } from "../../../shared/run/task-spec.ts";
import { heldStore } from "./held-store.ts";
import type { Random, Scheduler } from "./scheduler.ts";

/** As in the state machine. */
const RETRIES = 3;

export interface DriverOptions {
  readonly scheduler: Scheduler;
  readonly random: Random;
  readonly host: Host;
  readonly run: string;
  /** The chance that a call of a task is delivered a second time. */
  readonly duplicates: number;
  /** The chance that a map finds its deadline near, and hands over after one record. */
  readonly deadlines: number;
}

/** Does what the state machine does, with each Lambda call as an actor. */
export class Driver {
  /** Every task that a wave has asked for. */
  readonly asked: string[] = [];
  readonly #options: DriverOptions;

  constructor(options: DriverOptions) {
    this.#options = options;
  }

  /** One execution, fresh or resuming. Gives the failure, if it ends in one. */
  async execute(): Promise<Failure | undefined> {
    for (let previous: string | undefined; ; ) {
      const { host, run } = this.#options;
      const committed = await new RunRecords(host.store, run).commits();
      let step: Step;
      try {
        step = await this.#retried("coordinate", (own) => coordinate(own, run, previous));
      } catch (error) {
        await this.fail(failureOf(error));
        return failureOf(error);
      }
      if (step.phase === "done") return undefined;
      const refs = await this.#tasksOf(step);
      for (const { task } of refs) assert(!committed.has(task), `${task} was asked for again after its commit.`);
      this.asked.push(...refs.map((ref) => ref.task));
      // The first failure ends the wave, while its other tasks go on.
      await Promise.all(refs.map((ref) => this.#task(ref))).catch(() => {});
      previous = step.id;
    }
  }

  /** Also what a cancelled execution leads to. */
  async fail(failure: Failure, delay = 0): Promise<void> {
    await this.#retried("fail", ({ store }) => failRun(store, this.#options.run, failure), delay).catch(() => {});
  }

  async #tasksOf(wave: Wave): Promise<TaskRef[]> {
    return JSON.parse(String(await this.#options.host.store.get(wave.tasks)));
  }

  async #task(ref: TaskRef): Promise<void> {
    const { scheduler, random, duplicates, deadlines } = this.#options;
    const attempt = (host: Host): Promise<void> =>
      runTask({ ...host, deadline: ref.task.includes("/map-") && random() < deadlines ? 1 : undefined }, ref);
    if (random() < duplicates) this.#call(ref.task, attempt, scheduler.pause() - 3).catch(() => {});
    try {
      await this.#retried(ref.task, attempt);
    } catch (error) {
      if (!(error instanceof RunError)) {
        await this.#retried("fail", ({ store }) => recordTaskFailure(store, ref, failureOf(error)));
      }
      throw error;
    }
  }

  async #retried<Result>(name: string, body: (host: Host) => Promise<Result>, delay = 0): Promise<Result> {
    for (let retries = 0; ; retries++) {
      try {
        return await this.#call(name, body, delay);
      } catch (error) {
        if (error instanceof RunError || retries === RETRIES) throw error;
      }
    }
  }

  #call<Result>(name: string, body: (host: Host) => Promise<Result>, delay: number): Promise<Result> {
    const { scheduler, host } = this.#options;
    return scheduler.spawn(name, (actor) => body({ ...host, store: heldStore(host.store, scheduler, actor) }), delay);
  }
}
