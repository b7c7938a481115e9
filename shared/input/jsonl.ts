import { messageOf } from "../api/errors.ts";
import type { Lines } from "./lines.ts";
import type { Records } from "./reader.ts";

/** Cheap, and true of every line with a whole number of 16 digits or more. */
const MAY_ROUND = /(?:^|[\s:,[-])\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** One JSON value a line. Blank lines are no records. */
export class JsonRecords implements Records {
  record: unknown;
  problem: string | undefined;
  private readonly lines: Lines;

  constructor(lines: Lines) {
    this.lines = lines;
  }

  next(): boolean {
    const { lines } = this;
    while (lines.next()) {
      const line = lines.record;
      this.record = line;
      this.problem = lines.problem;
      if (this.problem !== undefined) return true;
      try {
        this.record = parseExactly(line);
      } catch (error) {
        if (line.trim() === "") continue;
        this.problem = `the line is not JSON (${messageOf(error)}). jsonl() takes one whole value on each line.`;
      }
      return true;
    }
    return false;
  }

  get offset(): number {
    return this.lines.offset;
  }

  get size(): number {
    return this.lines.size;
  }
}

/** `JSON.parse` rounds a 64-bit id to a neighbour's. Such a number is parsed again as a string, and made a bigint. */
function parseExactly(line: string): unknown {
  const rounded: unknown = JSON.parse(line);
  if (!MAY_ROUND.test(line)) return rounded;
  const quoted = line.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );
  return quoted.length === line.length ? rounded : restore(rounded, JSON.parse(quoted));
}

/** The two trees differ only where a number was quoted. */
function restore(rounded: unknown, quoted: unknown): unknown {
  if (typeof rounded === "number" && typeof quoted === "string") return BigInt(quoted);
  if (typeof rounded !== "object" || rounded === null) return rounded;
  const members = rounded as Record<string, unknown>;
  for (const name of Object.keys(members)) {
    members[name] = restore(members[name], (quoted as Record<string, unknown>)[name]);
  }
  return members;
}
