import { UsageError } from "../base/errors.ts";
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
  /** The only folders that it replaces, if it is a run with `overwritePartitions`. */
  readonly folders?: readonly string[];
}

/** The names below an output that are one run's, and that no later run has replaced. */
export interface RunFiles {
  readonly run: string;
  readonly files: readonly string[];
}

/** What an output holds once runs with `overwritePartitions` have written to it. */
export interface Table {
  /** When the last of them published, in milliseconds since 1970. */
  readonly time: number;
  /** Oldest first. */
  readonly runs: readonly RunFiles[];
}

export type StoredSummary = Summary & { readonly claim?: Claim; readonly table?: Table };

/** A table keeps the summary of each of its runs, since `_run.json` is only the last one's. */
export function keptSummaryName(run: string): string {
  return `_runs/${run}.json`;
}

export function keptSummaryRecord(store: Store, output: string, run: string): JsonRecord<Summary> {
  return new JsonRecord(store, `${output}/${keptSummaryName(run)}`);
}

/** Whose files the output holds, as long as no claim is being acted on. */
export function runsIn({ run, files, table }: StoredSummary): readonly RunFiles[] {
  return table?.runs ?? [{ run, files: files.map(({ name }) => name) }];
}

/** Every name below the output that a run may have written. */
export function namesIn(summary: StoredSummary): readonly string[] {
  return summary.claim?.files ?? runsIn(summary).flatMap(({ files }) => files);
}

/** No folder's name begins with an underscore, and all else that a run writes does. */
export function isPart(name: string): boolean {
  return !name.startsWith("_");
}

/** The parts among some names, to be printed one after another. */
export function partsToPrint(names: readonly string[]): string[] {
  const parts = names.filter(isPart);
  if (parts.length < 2 || !parts[0]!.endsWith(".parquet")) return parts;
  throw new UsageError(
    `The result is ${parts.length} Parquet files, which cannot be printed as one. Give -o a folder.`,
  );
}

/** The folders of the parts among some names, in order. The output itself is the empty string. */
export function foldersOf(names: readonly string[]): string[] {
  return [...new Set(names.filter(isPart).map(folderOf))].sort();
}

export function folderOf(name: string): string {
  return name.slice(0, Math.max(0, name.lastIndexOf("/")));
}

export function summaryRecord(store: Store, output: string): JsonRecord<StoredSummary> {
  return new JsonRecord(store, `${output}/${SUMMARY}`);
}

export function ownerOf(summary: StoredSummary | undefined): string | undefined {
  return summary?.claim?.run ?? summary?.run;
}

export function failedRecord(store: Store, output: string): JsonRecord<FailedRun> {
  return new JsonRecord(store, `${output}/${FAILED}`);
}
