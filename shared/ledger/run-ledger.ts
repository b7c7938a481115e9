import pMap from "p-map";
import type { Store } from "../store/store.ts";
import { FAN_OUT } from "../store/store.ts";
import type { Commit, SampledKeys } from "./commit.ts";
import type { Failure, TaskFailure } from "./failure.ts";
import { JsonRecord } from "./json-record.ts";
import { newAttemptId } from "./names.ts";
import type { Outcome } from "./outcome.ts";
import type { Division, Loss, Plan, PlannedStage } from "./plan.ts";
import type { RunRequest } from "./request.ts";
import type { Seal } from "./seal.ts";
import { WORK_VERSION } from "./versions.ts";
import type { Waits } from "./waits.ts";
import type { Progress, TaskRef } from "./wave.ts";

/** The whole state of a run, below its folder. `docs/architecture.md` lists the files. */
export class RunLedger {
  readonly store: Store;
  readonly run: string;
  /** The folder of its plan, waves, commits and data. It is `run`, unless an earlier version's work lies there. */
  readonly work: string;
  readonly id: string;
  readonly request: JsonRecord<RunRequest>;
  readonly plan: JsonRecord<Plan>;
  readonly progress: JsonRecord<Progress>;
  readonly outcome: JsonRecord<Outcome>;
  /** Why the latest try of the run failed. */
  readonly failure: JsonRecord<Failure>;
  /** Only a run that was resumed has one. */
  readonly waits: JsonRecord<Waits>;
  /** Written when every part is in place. From then on no `_FAILED.json` is written. */
  readonly published: JsonRecord<object>;
  /** Written when the output is published and the run's data removed. */
  readonly done: JsonRecord<object>;

  constructor(store: Store, run: string, work: string = run) {
    this.store = store;
    this.run = run;
    this.work = work;
    this.id = run.slice(run.lastIndexOf("/") + 1);
    this.request = this.record("request");
    this.plan = this.record("plan", work);
    this.progress = this.record("progress");
    this.outcome = this.record("outcome");
    this.failure = this.record("failure");
    this.waits = this.record("waits");
    this.published = this.record("published");
    this.done = this.record("done");
  }

  /** The same run, with its work in the folder where an earlier version's is done again. */
  redone(): RunLedger {
    return new RunLedger(this.store, this.run, `${this.run}/version-${WORK_VERSION}`);
  }

  /** Repeating it changes nothing. */
  async submit(request: RunRequest): Promise<void> {
    await this.request.claim(request);
  }

  commit(task: string): JsonRecord<Commit> {
    return this.record(`commits/${task}`, this.work);
  }

  /** By the names of their tasks: those of one stage, or all. */
  async commits(stage?: number): Promise<Map<string, Commit>> {
    const paths = await this.paths(stage === undefined ? "commits" : `commits/stage-${stage}`);
    const read = (path: string): Promise<Commit> => new JsonRecord<Commit>(this.store, path).need();
    const commits = await pMap(paths, read, { concurrency: FAN_OUT });
    return new Map(commits.map((commit, at) => [this.nameBelow("commits", paths[at]!), commit]));
  }

  /** For any stage but the first, which is in the run's plan. */
  stagePlan(stage: number): JsonRecord<PlannedStage> {
    return this.record(`stages/${stage}/plan`, this.work);
  }

  /** Counted from 1. */
  loss(stage: number, number: number): JsonRecord<Loss> {
    return this.record(`stages/${stage}/loss-${number}`, this.work);
  }

  /** After that many losses. */
  division(stage: number, losses: number): JsonRecord<Division> {
    return this.record(`stages/${stage}/division-${losses}`, this.work);
  }

  seal(stage: number): JsonRecord<Seal> {
    return this.record(`stages/${stage}/seal`, this.work);
  }

  taskFailure(wave: string, task: string): JsonRecord<TaskFailure> {
    return this.record(`waves/${wave}/failures/${task}`, this.work);
  }

  /** The tasks of a wave that have a failure record, in order. */
  async failedTasks(wave: string): Promise<string[]> {
    const folder = `waves/${wave}/failures`;
    return (await this.paths(folder)).map((path) => this.nameBelow(folder, path));
  }

  /** Leaves an empty file, so that an attempt which dies is still seen in the report. */
  markAttempt(task: string, attempt: string): Promise<void> {
    return this.store.put(`${this.work}/attempts/${task}.${attempt}`, Buffer.alloc(0));
  }

  /** The ids of each task's attempts, oldest first. */
  async attempts(stage?: number): Promise<Map<string, string[]>> {
    const attempts = new Map<string, string[]>();
    for (const path of await this.paths(stage === undefined ? "attempts" : `attempts/stage-${stage}`)) {
      const [task = "", attempt = ""] = path.slice(`${this.work}/attempts/`.length).split(".");
      attempts.set(task, [...(attempts.get(task) ?? []), attempt]);
    }
    return attempts;
  }

  /** Encoded keys, in base64, at which each partition but the first begins. */
  boundaries(stage: number): JsonRecord<{ readonly keys: readonly string[] }> {
    return this.record(`stage-${stage}/boundaries`, this.work);
  }

  /** The keys that one attempt at a sample task drew. */
  samples(stage: number, dataName: string): JsonRecord<SampledKeys> {
    return new JsonRecord(this.store, `${this.data(stage)}/samples/${dataName}`);
  }

  /** A new name for a list that the coordinator writes. */
  newList(stage: number, name: "files" | "splits" | "samples" | "specs"): string {
    return `${this.data(stage)}/${name}.${newAttemptId()}`;
  }

  /** The list of a wave's tasks, as the state machine reads it. */
  waveTasks(wave: string): string {
    return `${this.work}/waves/${wave}/tasks.json`;
  }

  /** Where the names of one attempt's files for the next stage begin. */
  stageFiles(stage: number, dataName: string): string {
    return `${this.data(stage)}/records/${dataName}`;
  }

  /** The object in which one attempt at a map has its segment for a partition. */
  shuffleObject(stage: number, folder: string, dataName: string): string {
    return `${this.data(stage)}/${folder}/${dataName}`;
  }

  /** The folder of a stage's data, as opposed to records. It is removed when the run succeeds. */
  data(stage: number): string {
    return `${this.work}/stage-${stage}`;
  }

  /** The files below one of the run's folders, in order. */
  async paths(folder: string): Promise<string[]> {
    const paths: string[] = [];
    for await (const entry of this.store.list(`${this.work}/${folder}`)) paths.push(entry.path);
    return paths.sort();
  }

  private nameBelow(folder: string, path: string): string {
    return path.slice(`${this.work}/${folder}/`.length, -".json".length);
  }

  private record<Content extends object>(name: string, folder: string = this.run): JsonRecord<Content> {
    return new JsonRecord(this.store, `${folder}/${name}.json`);
  }
}

export function ledgerOfTask(store: Store, { run, work }: TaskRef): RunLedger {
  return new RunLedger(store, run, work);
}

export function recordTaskFailure(store: Store, ref: TaskRef, failure: TaskFailure): Promise<void> {
  return ledgerOfTask(store, ref)
    .taskFailure(ref.wave, ref.task)
    .put({ ...failure, task: ref.task });
}
