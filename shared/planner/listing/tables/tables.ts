import { RunError, UsageError } from "../../../base/errors.ts";
import type { ListedEntry, Store } from "../../../store/store.ts";
import { belowMatch, isHidden, type Selection } from "../selection.ts";
import { deltaFiles } from "./delta.ts";
import { MARKERS, markedTable, markerScope, type TableKind } from "./markers.ts";
import { sparkStreamFiles } from "./spark-stream.ts";
import { damagedLog, unsupportedTable } from "./table-log.ts";

/** How the writers of tables name data files. Only such files are worth the requests that a look above them costs. */
const MAY_BE_DATA = /(?:\.parquet|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}[^/]*|\/\d{6}_\d+)$/;
/** One page of an S3 listing. A folder that holds this many other files first is no marker. */
const MARKER_ENTRIES = 1000;

/** Knows which folders are tables, whose logs say which of their files hold the present rows. */
export class Tables {
  private readonly store: Store;
  private readonly kinds = new Map<string, TableKind>();
  private readonly searched = new Set<string>();
  private readonly live = new Map<string, Set<string>>();

  constructor(store: Store) {
    this.store = store;
  }

  /** To be called with every listed file, hidden or not. */
  notice(path: string): boolean {
    const table = markedTable(path);
    if (!table) return false;
    const known = this.kinds.get(table.root);
    const rank = (kind: TableKind): number => MARKERS.findIndex((marker) => marker.kind === kind) >>> 0;
    if (!known || rank(table.kind) < rank(known)) this.kinds.set(table.root, table.kind);
    return true;
  }

  /** Turns the listing of a selection into its files that are in no table, and those that a table's log lists. */
  async liveFiles(listed: ListedEntry[], selection: Selection): Promise<ListedEntry[]> {
    const { folder, glob } = selection;
    if (listed.some(({ path }) => MAY_BE_DATA.test(path))) await this.searchFrom(folder);
    for (const { real } of listed) if (real && MAY_BE_DATA.test(real)) await this.searchFrom(parentOf(real));
    if (this.kinds.size === 0) return listed;

    // A table that is selected whole counts even if none of its files is there.
    const whole = (root: string): boolean =>
      root === folder
        ? glob.matched
        : !isHidden(`${root.slice(folder.length)}/`) && !!belowMatch(selection, `${root}/\0`);
    const roots = new Set([...this.kinds.keys()].filter(whole));
    const files: ListedEntry[] = [];
    for (const file of listed) {
      const place = this.placeOf(file);
      if (place) roots.add(place.root);
      if (!place || (await this.filesOf(place.root)).has(place.below)) files.push(file);
    }
    const found = new Set(files.map(({ path }) => path));
    for (const root of roots) {
      for (const below of await this.filesOf(root)) {
        const path = `${root}/${below}`;
        if (found.has(path) || belowMatch(selection, path) === undefined) continue;
        // It may have been committed since the listing.
        const file = await this.store.stat(path);
        if (!file) throw damagedLog(root, `its log lists ${below}, which is not there`);
        files.push(file);
      }
    }
    return files;
  }

  /** Several files of one table, each given by name, are what a shell makes of a glob. They must all be live. */
  async checkNamed(files: readonly ListedEntry[]): Promise<void> {
    const data = files.filter(({ path }) => MAY_BE_DATA.test(path));
    if (data.length < 2) return;
    for (const { path, real = path } of data) for (const name of [path, real]) await this.searchFrom(parentOf(name));
    for (const { path } of data) this.notice(path);
    const byRoot = new Map<string, string[]>();
    for (const file of data) {
      const place = this.placeOf(file);
      if (place && !byRoot.get(place.root)?.push(place.below)) byRoot.set(place.root, [place.below]);
    }
    for (const [root, names] of byRoot) {
      const live = names.length > 1 ? await this.filesOf(root) : undefined;
      const dead = live && names.find((name) => !live.has(name));
      if (!dead) continue;
      throw new UsageError(
        `${root}/${dead} is not part of the present version of the ${this.kinds.get(root)} table that it lies in. ` +
          `Give the folder ${root}, or put the glob in quotes.`,
        { file: `${root}/${dead}` },
      );
    }
  }

  /** The nearest table above a file or above its link's target, unless the file is in a hidden folder of the table. */
  private placeOf({ path, real }: ListedEntry): { root: string; below: string } | undefined {
    for (const name of real ? [path, real] : [path]) {
      let root = parentOf(name);
      while (root !== undefined && !this.kinds.has(root)) root = parentOf(root);
      if (root === undefined) continue;
      const below = name.slice(root.length + 1);
      return isHidden(below) ? undefined : { root, below };
    }
    return undefined;
  }

  private async filesOf(root: string): Promise<Set<string>> {
    const kind = this.kinds.get(root)!;
    const read = kind === "Delta" ? deltaFiles : kind === "Spark streaming" ? sparkStreamFiles : undefined;
    if (!read) throw unsupportedTable(root, `${kind === "Iceberg" ? "an" : "a"} ${kind} table`);
    if (!this.live.has(root)) this.live.set(root, await read(this.store, root));
    return this.live.get(root)!;
  }

  /** Looks for markers in a folder and in each above it, up to the nearest table. */
  private async searchFrom(start: string | undefined): Promise<void> {
    for (let folder = start; folder !== undefined && !this.searched.has(folder); folder = parentOf(folder)) {
      if (this.kinds.has(folder)) return;
      this.searched.add(folder);
      await Promise.all(MARKERS.map((marker) => this.search(`${folder}/${marker.folder}`, marker.folder)));
    }
  }

  private async search(folder: string, name: string): Promise<void> {
    let entries = 0;
    try {
      for await (const { path } of this.store.list(folder, markerScope(name))) {
        if ((parentOf(path) === folder && this.notice(path)) || ++entries >= MARKER_ENTRIES) return;
      }
    } catch (error) {
      // Access is often granted to the input alone, and not to what lies above it.
      if (!(error instanceof RunError)) throw error;
    }
  }
}

/** Undefined above a bucket, and above the root of the file system, which is the empty path. */
function parentOf(path: string): string | undefined {
  return path === "" || /^\w+:\/\/[^/]*$/.test(path) ? undefined : path.slice(0, path.lastIndexOf("/"));
}
