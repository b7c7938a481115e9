import { jsonl, parquet } from "../../../api/formats.ts";
import type { UsageError } from "../../../base/errors.ts";
import type { Entry, Store } from "../../../store/store.ts";
import { damagedLog, decodePath, listLog, readLog, unbroken, unsupportedTable } from "./table-log.ts";

/** A line of a commit or a row of a checkpoint, as far as it bears on which files to read. */
interface Action {
  readonly add?: { readonly path: string; readonly deletionVector?: { readonly storageType?: string } };
  readonly remove?: { readonly path: string };
  readonly sidecar?: { readonly path: string };
  readonly protocol?: { readonly minReaderVersion: number; readonly readerFeatures?: readonly string[] };
  readonly metaData?: { readonly schemaString: string; readonly configuration?: Readonly<Record<string, string>> };
}

/** These change nothing in the data files, or are refused below only if the table makes use of them. */
const KNOWN_FEATURES = new Set([
  "columnMapping",
  "deletionVectors",
  "timestampNtz",
  "v2Checkpoint",
  "vacuumProtocolCheck",
  "variantType",
  "variantType-preview",
]);

/** The data files of a Delta table's newest version, by their paths below it. */
export async function deltaFiles(store: Store, root: string): Promise<Set<string>> {
  const log = await listLog(store, root, "_delta_log");
  const newest = [...log.keys()].reduce((most, name) => Math.max(most, versionOf(name)), 0);
  const [version, checkpoint] = newestCheckpoint(log);
  const commits = unbroken(log, [version + 1, newest], (at) => `${String(at).padStart(20, "0")}.json`, root);
  const snapshot = new Snapshot(root);
  const take = (action: Action, file: Entry): void => snapshot.apply(action ?? {}, file);
  // What a checkpoint removes is only a tombstone, perhaps of an older state of a live file.
  const restore = (action: Action, file: Entry): void => take({ ...action, remove: undefined }, file);
  await readLog(store, checkpoint, checkpoint[0]?.path.endsWith(".json") ? jsonl() : parquet(), restore);
  for (const name of snapshot.sidecars) {
    const sidecar = await store.stat(`${root}/_delta_log/_sidecars/${name}`);
    if (!sidecar) throw damagedLog(root, `its log lacks the file _sidecars/${name}`);
    await readLog(store, [sidecar], parquet(), restore);
  }
  await readLog(store, commits, jsonl(), take);
  return snapshot.files();
}

function versionOf(name: string): number {
  return Number(name.slice(0, 20));
}

/** A checkpoint in several parts counts only once all are there. With none, the version is -1. */
function newestCheckpoint(log: ReadonlyMap<string, Entry>): [version: number, files: Entry[]] {
  const checkpoints = new Map<string, Entry[]>();
  let newest: [number, Entry[]] = [-1, []];
  for (const [name, file] of log) {
    if (!name.includes(".checkpoint.") || file.size === 0) continue;
    const parts = /\.checkpoint\.\d{10}\.(\d{10})\.parquet$/.exec(name)?.[1];
    const id = parts ? `${versionOf(name)} ${parts}` : name;
    const files = [...(checkpoints.get(id) ?? []), file];
    checkpoints.set(id, files);
    if (files.length === Number(parts ?? 1) && versionOf(name) > newest[0]) newest = [versionOf(name), files];
  }
  return newest;
}

/** The state of a table while its log is replayed. */
class Snapshot {
  readonly sidecars: string[] = [];
  private readonly root: string;
  private readonly live = new Map<string, { readonly addedBy: Entry; readonly hasDeletions: boolean }>();
  private protocol: Action["protocol"];
  private metaData: Action["metaData"];

  constructor(root: string) {
    this.root = root;
  }

  apply({ add, remove, sidecar, protocol, metaData }: Action, file: Entry): void {
    if (protocol?.minReaderVersion) this.protocol = protocol;
    if (metaData?.schemaString) this.metaData = metaData;
    if (sidecar?.path) this.sidecars.push(decodePath(sidecar.path, this.root).split("/").at(-1)!);
    if (add?.path) {
      this.live.set(this.pathOf(add.path), { addedBy: file, hasDeletions: Boolean(add.deletionVector?.storageType) });
    }
    // A commit has no order. One that both adds and removes a file changes its deletion vector, and keeps it.
    const removed = remove?.path && this.pathOf(remove.path);
    if (removed && this.live.get(removed)?.addedBy !== file) this.live.delete(removed);
  }

  files(): Set<string> {
    const { protocol, metaData, root } = this;
    if (!protocol || !metaData) throw damagedLog(root, "its log has no protocol or no schema");
    const uses = (what: string): UsageError => unsupportedTable(root, `a Delta table with ${what}`);
    if (protocol.minReaderVersion > 3) throw uses(`reader version ${protocol.minReaderVersion}`);
    const unknown = protocol.readerFeatures?.find((feature) => !KNOWN_FEATURES.has(feature));
    if (unknown) throw uses(`the reader feature ${unknown}`);
    if ((metaData.configuration?.["delta.columnMapping.mode"] ?? "none") !== "none") throw uses("column mapping");
    if (/(?:"type|Type)":\s*"variant"/.test(metaData.schemaString)) throw uses("a variant column");
    for (const [path, { hasDeletions }] of this.live) {
      if (hasDeletions) throw uses("deletion vectors");
      if (/^(?:\/|\.\.\/|\w+:\/)/.test(path)) throw uses(`files outside its folder (${path}), as a shallow clone has`);
    }
    return new Set(this.live.keys());
  }

  /** Below the table, if it lies there. A log may spell out the whole URI. */
  private pathOf(uri: string): string {
    const path = decodePath(uri, this.root)
      .replace(/^file:\/+/, "/")
      .replace(/^s3[an]:/, "s3:");
    return path.startsWith(`${this.root}/`) ? path.slice(this.root.length + 1) : path.replace(/^\.\//, "");
  }
}
