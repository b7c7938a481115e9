import { inspect } from "node:util";
import { LIMITS } from "../../base/limits.ts";

/** How the records of a task are dealt into folders. */
export interface Foldering {
  /** With no slash at its end. */
  folderOf(record: unknown): string;
  /** Throws for a name that cannot be a folder's. It is called once for each. */
  check(name: string): void;
  /** What is written of a record. */
  rest(record: unknown): unknown;
  /** What to do about too many folders. */
  readonly coarsen: string;
}

/** The names come from the job's own `folder` function. */
export function namedFolders(folder: (record: unknown) => unknown): Foldering {
  return {
    folderOf(record) {
      const given = folder(record);
      if (typeof given !== "string") throw new Error(`folder must return a string, not ${inspect(given)}.`);
      return given.endsWith("/") ? given.slice(0, -1) : given;
    },
    check(name) {
      const fault = /[\p{Cc}\\]/u.test(name) ? "holds a backslash or a control character" : faultOf(name);
      if (fault) throw folderError(name, fault, `Build it like \`name=\${encodeURIComponent(value)}\`.`);
    },
    rest: (record) => record,
    coarsen: "Make folder coarser",
  };
}

export function folderError(name: string, fault: string, remedy: string): Error {
  return new Error(`the folder name ${inspect(name, { maxStringLength: 80 })} ${fault}. ${remedy}`);
}

/** Names come from data: none may leave the output, hide from a later run, or take the place of a run's own file. */
export function faultOf(name: string): string | undefined {
  if (/\p{Cs}/u.test(name)) return "holds half a character";
  if (Buffer.byteLength(name) > LIMITS.folderNameBytes) return `is longer than ${LIMITS.folderNameBytes} bytes`;
  for (const level of name.split("/")) {
    if (level === "" || level === "..") return "does not name a place below the output";
    if (/^[._]|^part-[mr]-\d/.test(level)) return "has a level that begins with a dot, an underscore or a part's name";
    if (Buffer.byteLength(level) > 255) return "has a level longer than 255 bytes";
  }
  return undefined;
}
