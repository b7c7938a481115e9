import { inspect } from "node:util";
import pMap from "p-map";
import { RunError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { MB } from "../../base/units.ts";
import type { OutputFile, RecordWriter, Written } from "../writer.ts";
import type { LineFormat } from "./line-format.ts";
import type { PartFile } from "./part-file.ts";
import { Spool } from "./spool.ts";

const HELD_CHARS = 8 * MB;
const OPEN_PARTS = 4;

interface Folder {
  text: string;
  records: number;
  /** Where its earlier lines lie in the spool: a position, then a length, and so on. */
  readonly spooled: number[];
}

/**
 * One part in each folder that the task's records name. An open part costs a file handle or an upload's buffer, so the
 * lines wait in one local file, the spool, and the parts are written a few at a time at the end.
 */
export class FolderParts implements RecordWriter {
  /** It never needs the task to wait: nothing goes to the store before the end. */
  readonly full = false;
  private readonly lines: LineFormat;
  private readonly folderOf: (record: unknown) => unknown;
  private readonly openPart: (prefix: string) => PartFile;
  private readonly spool: Spool;
  private readonly folders = new Map<string, Folder>();
  private held = 0;

  constructor(
    lines: LineFormat,
    folderOf: (record: unknown) => unknown,
    openPart: (prefix: string) => PartFile,
    tempDir: string,
  ) {
    this.lines = lines;
    this.folderOf = folderOf;
    this.openPart = openPart;
    this.spool = new Spool(tempDir);
  }

  write(record: unknown): void {
    const given = this.folderOf(record);
    if (typeof given !== "string") throw new Error(`folder must return a string, not ${inspect(given)}.`);
    const name = given.endsWith("/") ? given.slice(0, -1) : given;
    const line = this.lines.line(record);
    const folder = this.folders.get(name) ?? this.add(name);
    folder.text += `${line}\n`;
    folder.records++;
    // A line weighs more than its characters until it is joined to the others.
    this.held += line.length + 64;
    if (this.held >= HELD_CHARS) this.spoolLines();
  }

  async flush(): Promise<void> {}

  private spoolLines(): void {
    const chunks: Buffer[] = [];
    let at = this.spool.size;
    for (const folder of this.folders.values()) {
      if (folder.text === "") continue;
      const chunk = Buffer.from(folder.text);
      chunks.push(chunk);
      folder.spooled.push(at, chunk.length);
      folder.text = "";
      at += chunk.length;
    }
    this.held = 0;
    try {
      this.spool.append(Buffer.concat(chunks));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
      const remedy = "Use more reducers, or give tasks more disk.";
      throw new RunError(`The local disk is too small to sort one task's output into folders. ${remedy}`, {}, error);
    }
  }

  async finish(): Promise<Written> {
    const failures: unknown[] = [];
    // No part is left running behind a failure, where it would read a closed spool.
    const stage = async ([name, folder]: [string, Folder]): Promise<OutputFile[]> => {
      if (failures.length > 0) return [];
      const part = this.openPart(`${name}/`);
      try {
        return [await this.fill(part, folder)];
      } catch (error) {
        failures.push(error);
        await part.abort();
        return [];
      }
    };
    const files = await pMap(this.folders, stage, { concurrency: OPEN_PARTS });
    await this.abort();
    if (failures.length > 0) throw failures[0];
    return { files: files.flat() };
  }

  async abort(): Promise<void> {
    this.spool.remove();
  }

  private add(name: string): Folder {
    const fault = faultOf(name);
    if (fault) {
      const shown = inspect(name, { maxStringLength: 80 });
      throw new Error(`the folder name ${shown} ${fault}. Build it like \`name=\${encodeURIComponent(value)}\`.`);
    }
    if (this.folders.size >= LIMITS.foldersPerTask) {
      throw new Error(
        `one task writes to more than the limit of ${LIMITS.foldersPerTask} folders. ` +
          "Make folder coarser, or key the records by folder and use more reducers.",
      );
    }
    const folder = { text: this.lines.header(), records: 0, spooled: [] };
    this.folders.set(name, folder);
    return folder;
  }

  private async fill(part: PartFile, { spooled, text, records }: Folder): Promise<OutputFile> {
    for (let at = 0; at < spooled.length; at += 2) await part.write(this.spool.read(spooled[at]!, spooled[at + 1]!));
    await part.write(Buffer.from(text));
    return part.finish(records);
  }
}

/** Names come from data: none may leave the output, hide from a later run, or take the place of a run's own file. */
function faultOf(name: string): string | undefined {
  if (/[\p{Cc}\p{Cs}\\]/u.test(name)) return "holds a backslash, a control character or half a character";
  if (Buffer.byteLength(name) > LIMITS.folderNameBytes) return `is longer than ${LIMITS.folderNameBytes} bytes`;
  for (const level of name.split("/")) {
    if (level === "" || level === "..") return "does not name a place below the output";
    if (/^[._]|^part-[mr]-\d/.test(level)) return "has a level that begins with a dot, an underscore or a part's name";
    if (Buffer.byteLength(level) > 255) return "has a level longer than 255 bytes";
  }
  return undefined;
}
