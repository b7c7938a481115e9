import type { Settings } from "../api/settings.ts";
import type { LineRange } from "./json-lines.ts";
import type { RunRequest } from "./request.ts";
import type { InputFile } from "./split.ts";

export interface StagePlan {
  readonly settings: Settings;
  readonly reducers: number;
  /** Whether the job has `combine` or `aggregate`. */
  readonly combines: boolean;
  readonly ranged: boolean;
}

/** How a run is to be done. It is written once. It pins every input by its version and the job by its hash. */
export interface Plan {
  readonly side: readonly InputFile[];
  readonly splitSize: number;
  /** Inputs whose format must be scanned before a file that is cut can be mapped. */
  readonly scanned: readonly string[];
  readonly stages: readonly StagePlan[];
  /** See `WORK_VERSION`. Absent in version 1. */
  readonly workVersion?: number;
  readonly request: RunRequest;
  readonly jobHash: string;
  /** The run whose result was in the output at the start. No other is overwritten. */
  readonly replaces?: string;
  readonly startedAt: number;
  readonly input: { readonly files: number; readonly bytes: number };
  /** Kept apart, since a million files make it large and tasks do not need it. */
  readonly splits: LineRange;
  readonly splitCount: number;
  /** How many splits need a scan. */
  readonly scanCount: number;
  /** For the whole run: the most that any of its stages allows. */
  readonly maxBadRecords: number;
}
