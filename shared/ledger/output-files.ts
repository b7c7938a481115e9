import type { Store } from "../store/store.ts";
import type { FailedRun } from "./failure.ts";
import { JsonRecord } from "./json-record.ts";
import type { Summary } from "./summary.ts";

export const SUMMARY = "_run.json";
export const SUCCESS = "_SUCCESS";
export const FAILED = "_FAILED.json";

/** A run's claim on an output that it is replacing. It stands in the earlier run's summary until the parts are swapped. */
export interface Claim {
  readonly run: string;
  /** See `Host.driver`. */
  readonly driver?: string;
  /** In milliseconds since 1970. */
  readonly time: number;
  /** Every name below the output that a run has written or is about to write. */
  readonly files: readonly string[];
}

export type StoredSummary = Summary & { readonly claim?: Claim };

export function summaryRecord(store: Store, output: string): JsonRecord<StoredSummary> {
  return new JsonRecord(store, `${output}/${SUMMARY}`);
}

export function ownerOf(summary: StoredSummary | undefined): string | undefined {
  return summary?.claim?.run ?? summary?.run;
}

export function failedRecord(store: Store, output: string): JsonRecord<FailedRun> {
  return new JsonRecord(store, `${output}/${FAILED}`);
}
