import pMap from "p-map";
import { UsageError } from "../../base/errors.ts";
import type { Host } from "../../host/host.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import type { StoredSummary } from "../../ledger/output-files.ts";
import {
  folderOf,
  foldersOf,
  isPart,
  keptSummaryName,
  namesIn,
  ownerOf,
  SUCCESS,
  summaryRecord,
} from "../../ledger/output-files.ts";
import type { RunLedger } from "../../ledger/run-ledger.ts";
import { FAN_OUT, type Store } from "../../store/store.ts";
import { isStillStaged } from "./claim-output.ts";
import { holderOf } from "./holder.ts";

/**
 * Runs that write folders of one table work at the same time, and take turns to publish. Each claims `_run.json` as
 * it finds it when its turn comes. Gives the run that has the table afterwards: if that is another, try again later.
 */
export async function claimTable(host: Host, ledger: RunLedger, outcome: Outcome): Promise<string | undefined> {
  const { store } = ledger;
  const { summary, staged } = outcome;
  const { output, run } = summary;
  const record = summaryRecord(store, output);
  // All that is seen from here on holds for as long as this version does.
  const entry = await store.stat(record.path);
  const present = await record.get();
  if (ownerOf(present) === run || (present && !entry)) return ownerOf(present);
  if (present?.table?.runs.some((other) => other.run === run)) {
    await ledger.published.claim({});
    return ownerOf(present);
  }

  const own = staged.map(({ name }) => name);
  const names = present ? namesIn(present) : [];
  let folders: string[];
  try {
    const damaged = present ? await damagedFolders(host, output, present, new Set(foldersOf(own))) : [];
    if (!damaged) return ownerOf(present);
    folders = [...new Set([...foldersOf(own), ...damaged])];
    refuseOtherLayout(output, own, names, new Set(folders));
    await refuseStrays(store, output, folders, new Set(names));
  } catch (error) {
    // What looked wrong may have been another run's work in progress.
    if ((await store.stat(record.path))?.version === entry?.version) throw error;
    return undefined;
  }
  if (!(await isStillStaged(ledger, outcome))) return ownerOf(await record.get());

  const summaries = [run, present?.run ?? run].map(keptSummaryName);
  const files = [...new Set([...names, ...own, ...summaries])];
  const claim = { run, driver: host.driver, time: Date.now(), files, folders };
  const empty = { ...summary, files: [], table: { time: claim.time, runs: [] } };
  if (!present || !entry) return ownerOf(await record.claim({ ...empty, claim }));
  await store.putIfUnchanged(record.path, record.encode({ ...present, claim }), entry.version);
  return ownerOf(await record.get());
}

/**
 * The folders that a run which has stopped may have left half replaced, or undefined while another is publishing.
 * Throws unless this run mends them all: a table with a torn folder must not get its `_SUCCESS` back.
 */
async function damagedFolders(
  { store, hasEnded }: Host,
  output: string,
  present: StoredSummary,
  rewritten: ReadonlySet<string>,
): Promise<readonly string[] | undefined> {
  const { claim, table } = present;
  const whole = await store.stat(`${output}/${SUCCESS}`);
  if (whole && !claim) return [];
  const holder = holderOf(present, hasEnded);
  if (!holder.hasStopped && !holder.isOverdue) return undefined;

  const unfinished = `The run ${holder.run} has not finished writing the output ${output}`;
  if (!holder.hasStopped) throw new UsageError(`${unfinished}. Wait for it or end it, and run this again.`);
  // It stopped before it had touched a part, or after it had replaced them all.
  if (whole || (table && !claim)) return [];
  const finish = holder.isLocal ? "Run its command again" : "Resume it";
  if (!claim?.folders) throw new UsageError(`${unfinished}. ${finish} first.`);
  for (const folder of claim.folders) {
    if (rewritten.has(folder) || (await dataFilesIn(store, output, folder)).length === 0) continue;
    throw new UsageError(`${unfinished}, and ${folder}/ may be half replaced. ${finish} first, or remove that folder.`);
  }
  return claim.folders;
}

/** `dt=1/part-r-00000.csv.gz` has the layout `dt=…/*.csv`. */
function layoutOf(name: string): string {
  const levels = name.split("/");
  const extension = /\.(?!gz$)\w+/.exec(levels.pop()!)?.[0] ?? "";
  return [...levels.map((level) => `${/^[^=]*=/.exec(level)?.[0] ?? ""}…`), `*${extension}`].join("/");
}

/** No engine reads a table whose folders are partitioned by different columns, or hold different formats. */
function refuseOtherLayout(
  output: string,
  own: readonly string[],
  earlier: readonly string[],
  replaced: ReadonlySet<string>,
): void {
  const ours = [...new Set(own.filter(isPart).map(layoutOf))];
  const theirs = new Set(earlier.filter((name) => isPart(name) && !replaced.has(folderOf(name))).map(layoutOf));
  // The names that `folder` gives need follow no pattern, so their depth does not count.
  const loose = (layout: string): string => layout.replace(/^(…\/)+/, "…/");
  const known = new Set([...theirs].map(loose));
  if (ours.length === 0 || theirs.size === 0 || ours.some((layout) => known.has(loose(layout)))) return;
  throw new UsageError(
    `The table ${output} holds ${[...theirs][0]}, and this run writes ${ours[0]}. The table is as it was. ` +
      "Give the job the same partitionBy and format, or replace the whole table with --overwrite.",
  );
}

/** Such a file would stay in a replaced folder, and be read along with the new parts. */
async function refuseStrays(
  store: Store,
  output: string,
  folders: readonly string[],
  written: ReadonlySet<string>,
): Promise<void> {
  const refuse = async (folder: string): Promise<void> => {
    const stray = (await dataFilesIn(store, output, folder)).find((name) => !written.has(name));
    if (stray === undefined) return;
    throw new UsageError(
      `The output ${output} holds ${stray}, which no run wrote and none will overwrite. Move it out of its folder.`,
    );
  };
  await pMap(folders, refuse, { concurrency: FAN_OUT });
}

/** The names of the files right in a folder that are not hidden. */
async function dataFilesIn(store: Store, output: string, folder: string): Promise<string[]> {
  const names: string[] = [];
  for await (const { path } of store.list(`${output}/${folder}`)) {
    if (/^[^_./][^/]*$/.test(path.slice(`${output}/${folder}/`.length))) names.push(path.slice(output.length + 1));
  }
  return names;
}
