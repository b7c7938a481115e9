/** What one of the doctor's checks found. With a `warning`, runs still work. */
export interface Finding {
  readonly check: "region" | "credentials" | "bootstrap" | "concurrency" | "stack" | "jobs" | "run" | "clean-up";
  readonly outcome: "passed" | "warning" | "failed" | "skipped";
  readonly message: string;
  readonly remedy?: string;
}

export interface Figures {
  /** From a wave's being handed to Step Functions until its task began. */
  readonly startSeconds: number;
  /** Of a download from S3, inside a task. */
  readonly linkBytesPerSecond: number;
  /** Of the trial run, at list prices. */
  readonly dollars: number;
}

export interface Comparison {
  readonly measured: Figures & { readonly nodeVersion: number };
  readonly modelled: Figures;
}
