import type { RunRequest } from "../../ledger/request.ts";
import type { Summary } from "../../ledger/summary.ts";

export interface LocalStackOptions {
  /** The folder that holds `cdk.json`. @default the current one */
  readonly project?: string;
  /** @default "fanfold:stack" in `cdk.json`, or "Fanfold" */
  readonly stack?: string;
  /** What `cdk` takes as `-c name=value`. @default none */
  readonly context?: Readonly<Record<string, string>>;
}

/** What a `_READY` file may hold. */
export type ReadyRequest = Partial<Omit<RunRequest, "job">>;

export interface StackResult {
  readonly id: string;
  /** The run's parts in order, as they are stored. */
  readonly text: string;
  /** Every file that the run wrote, by its name below the output. */
  readonly files: Readonly<Record<string, Buffer>>;
  readonly summary: Summary;
}

/** A project's stack on LocalStack. */
export interface TestStack {
  /** Points `fanfold`, the AWS command line or an SDK in a child process at this stack. */
  readonly environment: Readonly<Record<string, string>>;
  /** Puts one object in the input bucket, such as `wordcount/a.txt`, and gives the id of the run that it starts. */
  upload(key: string, data?: string | Uint8Array): Promise<string>;
  /** Uploads files to a new batch folder of a job, and then `_READY`. Gives the id of the run. */
  uploadBatch(job: string, files: Readonly<Record<string, string | Uint8Array>>, ready?: ReadyRequest): Promise<string>;
  /** Waits for a run, and reads its output. Rejects with the cause if the run fails or the upload was refused. */
  result(id: string): Promise<StackResult>;
  /** Stops LocalStack, unless it was running already. */
  stop(): Promise<void>;
}
