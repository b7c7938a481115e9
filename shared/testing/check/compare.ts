import { inspect, isDeepStrictEqual } from "node:util";
import { messageOf, RunError } from "../../base/errors.ts";

/** Two outputs that should have been one, as text, from the first record in which they differ. */
export interface Difference {
  readonly expected: string;
  readonly actual: string;
}

/** Floats that agree this closely differ only by rounding. */
const TOLERANCE = 1e-9;
const DECIMAL = /(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)/;
const SHOWN_RECORDS = 3;

/** A failure of the job is a difference too, since the run that gave `expected` had none. */
export async function difference(
  expected: readonly unknown[],
  run: () => Promise<readonly unknown[]>,
  same: (a: unknown, b: unknown) => boolean = nearlyEqual,
): Promise<Difference | undefined> {
  let actual: readonly unknown[];
  try {
    actual = await run();
  } catch (error) {
    if (!(error instanceof RunError)) throw error;
    return { expected: showRecords(expected), actual: `fails: ${messageOf(error)}` };
  }
  for (let at = 0; at < Math.max(expected.length, actual.length); at++) {
    if (at < expected.length && at < actual.length && same(expected[at], actual[at])) continue;
    const from = Math.max(expected.length, actual.length) > SHOWN_RECORDS ? at : 0;
    return { expected: showRecords(expected, from), actual: showRecords(actual, from) };
  }
  return undefined;
}

/** Equal but for the rounding of floats, also where they are written into a string. Whole numbers must be equal. */
export function nearlyEqual(a: unknown, b: unknown): boolean {
  if (isDeepStrictEqual(a, b)) return true;
  if (typeof a === "number" && typeof b === "number") {
    if (Number.isSafeInteger(a) && Number.isSafeInteger(b)) return a === b;
    return Number.isFinite(a - b) && Math.abs(a - b) <= TOLERANCE * Math.max(Math.abs(a), Math.abs(b));
  }
  if (typeof a === "string" && typeof b === "string") {
    const [left, right] = [a.split(DECIMAL), b.split(DECIMAL)];
    const same = (part: string, at: number): boolean =>
      part === right[at] || (at % 2 === 1 && /\.\d{7}/.test(`${part} ${right[at]}`) && nearlyEqual(+part, +right[at]!));
    return left.length === right.length && left.every(same);
  }
  const [left, right] = [membersOf(a), membersOf(b)];
  if (!left || !right || left.size !== right.size || Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))
    return false;
  return [...left].every(([name, member]) => right.has(name) && nearlyEqual(member, right.get(name)));
}

/** The parts of an array, a Map or a plain object, by index or name. */
export function membersOf(value: unknown): ReadonlyMap<unknown, unknown> | undefined {
  if (value instanceof Map) return value;
  if (Array.isArray(value)) return new Map(value.entries());
  const plain = typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
  return plain ? new Map(Object.entries(value)) : undefined;
}

/** On one line, with control characters escaped. */
export function show(value: unknown): string {
  const breakLength = Number.POSITIVE_INFINITY;
  return inspect(value, { breakLength, compact: true, depth: 4, maxArrayLength: 12, maxStringLength: 120 });
}

export function showList(items: readonly string[], most: number): string {
  return [...items.slice(0, most), ...(items.length > most ? [`… ${items.length - most} more`] : [])].join(", ");
}

function showRecords(records: readonly unknown[], from = 0): string {
  const shown = records.slice(from, from + SHOWN_RECORDS).map(show);
  const parts = [...(from > 0 ? ["…"] : []), ...shown, ...(records.length > from + SHOWN_RECORDS ? ["…"] : [])];
  return parts.join(", ") || "no records";
}

/** Indented lines of a label and a text, with the texts one below the other. */
export function aligned(rows: readonly (readonly [label: string, text: string])[]): string {
  const width = Math.max(...rows.map(([label]) => label.length));
  return rows.map(([label, text]) => `  ${label.padEnd(width)}  ${text}`).join("\n");
}
