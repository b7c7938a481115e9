import type { Column } from "../columns/cell-types.ts";
import { objectCode } from "../columns/object-code.ts";
import { parseExactly } from "../json/parse-exactly.ts";
import { FALSE, FLOAT, INTEGER, JSON_TEXT, NULL, STRING, TRUE } from "./kernels/memory-map.ts";

/** Gives a column its value from a picked one, which is undefined if the line has none. It may throw. */
export type Conversion = (picked: unknown) => unknown;

export interface PickedColumn extends Column {
  /** Which picked values are right for the column as they stand. */
  readonly takes: "strings" | "filled strings" | "numbers" | "all" | "none";
}

/** Makes a record of the slots that follow a line's, whose first word is `at`. */
export type RecordMaker = (
  words: Int32Array,
  floats: Float64Array,
  text: string,
  at: number,
  conversions: readonly Conversion[],
) => object;

const MAKERS_KEPT = 64;

/** Files with the same columns share a maker, so that V8 optimizes it once. */
const makers = new Map<string, RecordMaker>();

/** V8 makes an object several times faster from code for its fields than from a loop over their names. */
export function recordMaker(columns: readonly PickedColumn[]): RecordMaker {
  const record = objectCode(columns.map((column, at) => [column.name, valueCode(column, at)]));
  const code = `return (words, floats, text, at, conversions) => (${record});`;
  let maker = makers.get(code);
  if (!maker) {
    if (makers.size === MAKERS_KEPT) makers.clear();
    maker = new Function("pickedValue", code)(pickedValue) as RecordMaker;
    makers.set(code, maker);
  }
  return maker;
}

function valueCode({ takes }: PickedColumn, column: number): string {
  const slot = 4 * (column + 1);
  const [kind, first, second] = [0, 2, 3].map((word) => `words[at + ${slot + word}]`);
  const converted = `conversions[${column}](pickedValue(words, floats, text, at + ${slot}))`;
  const string = `${kind} === ${STRING} ? text.slice(${first}, ${second})`;
  const number = `${kind} === ${INTEGER} ? ${first} : ${kind} === ${FLOAT} ? floats[(at + ${slot + 2}) >> 1]`;
  switch (takes) {
    case "strings":
      return `${string} : ${converted}`;
    case "filled strings":
      return `${first} < ${second} && ${string} : ${converted}`;
    case "numbers":
      return `${number} : ${converted}`;
    case "all":
      return `${string} : ${number} : ${converted}`;
    case "none":
      return converted;
  }
}

function pickedValue(words: Int32Array, floats: Float64Array, text: string, slot: number): unknown {
  switch (words[slot]) {
    case STRING:
      return text.slice(words[slot + 2], words[slot + 3]);
    case INTEGER:
      return words[slot + 2];
    case FLOAT:
      return floats[(slot + 2) >> 1];
    case JSON_TEXT:
      return parseExactly(text.slice(words[slot + 2], words[slot + 3]));
    case NULL:
      return null;
    case TRUE:
      return true;
    case FALSE:
      return false;
    default:
      return undefined;
  }
}
