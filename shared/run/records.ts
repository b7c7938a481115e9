import pMap from "p-map";
import { type Place, RunError } from "../api/errors.ts";
import type { Store } from "../store/store.ts";
import type { Usage } from "./cost.ts";
import type { Outcome } from "./finish.ts";
import type { Plan } from "./plan.ts";
import type { RunRequest } from "./request.ts";
import type { Commit, Wave } from "./task-spec.ts";

export const FORMAT_VERSION = 1;

/**
 * The version of a run's unfinished work: its plan, its commits and its shuffle data. Work of an earlier version is
 * not read. It is done again, in a folder beside it.
 */
export const WORK_VERSION = 2;

/** Requests to the store that one process makes at a time. */
export const FAN_OUT = 32;

export interface Failure extends Place {
  readonly message: string;
}

/** For those who watch a run. Nothing is decided from it. */
export interface Progress {
  readonly wave: Wave;
  /** See `RunRecords.work`. */
  readonly work?: string;
  readonly stages: number;
  /** Tasks of the wave's phase, those already committed included. */
  readonly total: number;
  readonly startedAt: number;
  /** What the coordinator has used so far. */
  readonly usage: Usage;
}

/** One versioned JSON file. */
export class JsonRecord<Content extends object> {
  readonly path: string;
  private readonly store: Store;

  constructor(store: Store, path: string) {
    this.store = store;
    this.path = path;
  }

  async get(): Promise<Content | undefined> {
    const bytes = await this.store.get(this.path);
    if (!bytes) return undefined;
    const { formatVersion, ...content } = this.parse(bytes);
    if (formatVersion === FORMAT_VERSION) return content as Content;
    throw new RunError(
      `${this.path} has format version ${formatVersion}, and this Fanfold reads ${FORMAT_VERSION}. Upgrade Fanfold.`,
    );
  }

  async need(): Promise<Content> {
    const content = await this.get();
    if (content) return content;
    throw new RunError(`${this.path} is missing. If the run's records have expired, start a new run.`);
  }

  put(content: Content): Promise<void> {
    return this.store.put(this.path, this.encode(content));
  }

  /** Writes unless another has, and gives whichever was first. */
  async claim(content: Content): Promise<Content> {
    await this.store.putIfAbsent(this.path, this.encode(content));
    return this.need();
  }

  encode(content: Content): Buffer {
    // What people open is indented; what only the engine reads can be large.
    const indent = /\/_\w+\.json$/.test(this.path) ? 2 : 0;
    return Buffer.from(`${JSON.stringify({ formatVersion: FORMAT_VERSION, ...content }, null, indent)}\n`);
  }

  private parse(bytes: Buffer): { formatVersion?: unknown } {
    try {
      return JSON.parse(bytes.toString());
    } catch (error) {
      throw new RunError(`${this.path} is not JSON that Fanfold wrote. Move it away.`, { file: this.path }, error);
    }
  }
}

/** The whole state of a run, below its folder. `docs/architecture.md` lists the files. */
export class RunRecords {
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
    this.published = this.record("published");
    this.done = this.record("done");
  }

  /** The same run, with its work in the folder where an earlier version's is done again. */
  redone(): RunRecords {
    return new RunRecords(this.store, this.run, `${this.run}/version-${WORK_VERSION}`);
  }

  /** Repeating it changes nothing. */
  async submit(request: RunRequest): Promise<void> {
    await this.request.claim(request);
  }

  commit(task: string): JsonRecord<Commit> {
    return this.record(`commits/${task}`, this.work);
  }

  async commits(): Promise<Map<string, Commit>> {
    const paths = await this.paths("commits");
    const read = (path: string): Promise<Commit> => new JsonRecord<Commit>(this.store, path).need();
    const commits = await pMap(paths, read, { concurrency: FAN_OUT });
    return new Map(commits.map((commit) => [commit.task, commit]));
  }

  taskFailure(wave: string, task: string): JsonRecord<Failure> {
    return this.record(`waves/${wave}/failures/${task}`, this.work);
  }

  /** The tasks of a wave that have a failure record, in order. */
  async failedTasks(wave: string): Promise<string[]> {
    const folder = `waves/${wave}/failures`;
    return (await this.paths(folder)).map((path) => path.slice(`${this.work}/${folder}/`.length, -".json".length));
  }

  /** Leaves an empty file, so that an attempt which dies is still seen in the report. */
  markAttempt(task: string, attempt: string): Promise<void> {
    return this.store.put(`${this.work}/attempts/${task}.${attempt}`, Buffer.alloc(0));
  }

  /** The ids of each task's attempts, oldest first. */
  async attempts(): Promise<Map<string, string[]>> {
    const attempts = new Map<string, string[]>();
    for (const path of await this.paths("attempts")) {
      const [task = "", attempt = ""] = path.slice(`${this.work}/attempts/`.length).split(".");
      attempts.set(task, [...(attempts.get(task) ?? []), attempt]);
    }
    return attempts;
  }

  /** Encoded keys, in base64, at which each partition but the first begins. */
  boundaries(stage: number): JsonRecord<{ readonly keys: readonly string[] }> {
    return this.record(`stage-${stage}/boundaries`, this.work);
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

  private record<Content extends object>(name: string, folder: string = this.run): JsonRecord<Content> {
    return new JsonRecord(this.store, `${folder}/${name}.json`);
  }
}
