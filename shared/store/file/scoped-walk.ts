import { isUtf8 } from "node:buffer";
import fs, { type BigIntStats } from "node:fs";
import { refusal } from "../errors.ts";
import type { ListedEntry, Scope } from "../store.ts";
import { entryOf, statOf } from "./entries.ts";
import { ifPresent } from "./errors.ts";

const BROKEN_LINK = "it is a symbolic link to something that does not exist. Mend or remove the link.";

interface Place {
  /** Empty for the root of the file system. */
  readonly path: string;
  /** The same place, by a path with no symbolic link in it. */
  readonly real: string;
}

/**
 * The files of a scope. It refuses whatever is in the scope and cannot be read as a file, and looks at nothing else.
 * Links are followed last, so a file comes first under its own name. Loops end because no folder is walked twice alike.
 */
export function* walkScope(root: string, rootScope: Scope): Iterable<ListedEntry> {
  const walked = new Set<string>();
  const links: [path: string, name: Buffer, scope: Scope][] = [];

  function* folder({ path, real }: Place, stats: BigIntStats, scope: Scope): Iterable<ListedEntry> {
    const visit = `${stats.dev}:${stats.ino}:${scope.key ?? path}`;
    if (walked.has(visit)) return;
    walked.add(visit);
    for (const bytes of namesIn(path, scope)) {
      const name = bytes.toString();
      if (!scope.takes(name) && !scope.into(name)) continue;
      const child = { path: `${path}/${name}`, real: `${real}/${name}` };
      const own = ifPresent(child.path, () => fs.lstatSync(exactPath(path, bytes), { bigint: true }));
      if (own?.isSymbolicLink()) links.push([path, bytes, scope]);
      else if (own) yield* member(child, bytes, own, scope);
    }
  }

  function* member(place: Place, bytes: Buffer, stats: BigIntStats, scope: Scope): Iterable<ListedEntry> {
    const { path, real } = place;
    const inner = stats.isDirectory() ? scope.into(bytes.toString()) : undefined;
    if (stats.isDirectory() ? !inner : !scope.takes(bytes.toString())) return;
    if (!isUtf8(bytes)) throw refusal(path, `its name, ${escaped(bytes)}, is not UTF-8. Rename it.`, undefined);
    if (inner) yield* folder(place, stats, inner);
    else if (stats.isFile()) yield real === path ? entryOf(path, stats) : { ...entryOf(path, stats), real };
    else
      throw refusal(path, "a pipe or a device cannot be read in splits. Save its content to a file first.", undefined);
  }

  const stats = statOf(`${root}/`);
  if (stats?.isDirectory()) yield* folder({ path: root, real: realPath(root) }, stats, rootScope);
  for (const [parent, bytes, scope] of links) {
    const path = `${parent}/${bytes}`;
    const target = ifPresent(path, () => fs.statSync(exactPath(parent, bytes), { bigint: true }));
    if (target) yield* member({ path, real: realPath(path) }, bytes, target, scope);
    else if (mayHaveLedToInput(bytes.toString(), scope)) throw refusal(path, BROKEN_LINK, undefined);
  }
}

function namesIn(folder: string, scope: Scope): Buffer[] {
  try {
    return ifPresent(folder, () => fs.readdirSync(`${folder}/`, "buffer")) ?? [];
  } catch (error) {
    // A folder that only might be a table's log is no input, unless its name says that it is one.
    if (scope.key === undefined && !/\/[_.][^/]*$/.test(folder)) return [];
    throw error;
  }
}

/** A broken link may have led to a folder of wanted files, as on a disk that is not mounted. */
function mayHaveLedToInput(name: string, scope: Scope): boolean {
  return scope.key !== undefined && (scope.takes(name) || scope.into(name)?.key !== undefined);
}

/** A target whose name is not UTF-8 has no exact string, so the path stands for itself. */
export function realPath(path: string): string {
  const real = ifPresent(path, () => fs.realpathSync.native(path || "/", "buffer"));
  return real && isUtf8(real) ? real.toString().replace(/\/$/, "") : path;
}

function exactPath(folder: string, name: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${folder}/`), name]);
}

function escaped(name: Buffer): string {
  return name.toString("latin1").replace(/[^ -~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);
}
