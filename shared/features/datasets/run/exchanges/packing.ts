import { kindOfDate, nanosOf, storedDate } from "../../../../api/values/dates.ts";
import { Decimal } from "../../../../api/values/decimal.ts";
import { objectCode } from "../../../../formats/columns/object-code.ts";
import { readValue } from "../../../../shuffle/codec/value-reader.ts";
import * as Tag from "../../../../shuffle/codec/value-tags.ts";
import {
  beginArray,
  encodedNumberBytes,
  writeBigint,
  writeNumber,
  writeString,
  writeValue,
} from "../../../../shuffle/codec/value-writer.ts";
import { snapshot } from "../../../map-reduce/snapshot.ts";
import type { Exchange } from "../../planning/stages.ts";
import type { Code } from "../code.ts";
import { fieldCode } from "../code.ts";

/** V8 does not optimise the code for more. */
const MOST_FIELDS = 300;

/** A shorter text is quicker to store again than to find in the key. */
const LEAST_IN_KEY = 24;

/**
 * Takes rows to another stage as an array of the fields in use, without their names. Any other row goes whole, as
 * `{ row }`. Each method gives code.
 */
export class Packing {
  private readonly write: Code["write"];
  private readonly names: readonly string[];
  private readonly isWhole: string;

  constructor({ write }: Code, { from, fields, writer }: Exchange) {
    const shape = writer.facts.shapes.get(from)!;
    const expected = [...shape.fields.keys()];
    const names = !fields
      ? expected
      : shape.names === "some"
        ? [...fields]
        : expected.filter((each) => fields.has(each));
    const others = [...(fields ?? [])].filter((each) => !names.includes(each));
    const isOther = fields
      ? others.map((each) => ` || ${fieldCode("row", each)} !== undefined`).join("")
      : write` || !${hasJust}(row, ${names})`;
    this.write = write;
    this.names = names.length > MOST_FIELDS ? [] : names;
    this.isWhole = names.length > MOST_FIELDS ? "true" : `typeof row !== "object" || row === null${isOther}`;
  }

  /** The packed value of `row`. */
  pack(): string {
    return `(${this.isWhole} ? { row } : [${this.names.map((name) => fieldCode("row", name))}])`;
  }

  /** The row of the packed value in a variable. */
  unpack(packed: string): string {
    return `(Array.isArray(${packed}) ? ${objectCode(this.names.map((name, at) => [name, `${packed}[${at}]`]))} : ${packed}.row)`;
  }

  /** Statements that write the packed value of `row` to the span `out`. The record's key holds the fields `inKey`. */
  encode(inKey: readonly string[] = []): string {
    const { write, names } = this;
    const text = write`${writeString}(out, value);`;
    const fieldOf = (name: string): string => write`value = ${fieldCode("row", name)};
      if (typeof value === "number") ${writeNumber}(out, value);
      else if (typeof value === "bigint") ${writeBigint}(out, value);
      else if (typeof value !== "string") ${writeValue}(out, value, 1);
      else ${inKey.includes(name) ? `if (value.length >= ${LEAST_IN_KEY}) out.put(${Tag.IN_KEY}); else ${text}` : text}`;
    return write`if (${this.isWhole}) ${writeValue}(out, { row }, 0);
      else { let value; ${beginArray}(out, ${names.length}); ${names.map(fieldOf).join(" ")} }`;
  }

  /**
   * The row that the span in a variable stands at. `inKey` are the names of the key's elements, and `key` is the code of
   * that key.
   */
  decode(span: string, inKey: readonly (string | undefined)[] = [], key = ""): string {
    const { write, names } = this;
    const next = write`${readValue}(${span})`;
    const fieldOf = (name: string): [string, string] => [
      name,
      inKey.includes(name)
        ? `${span}.bytes[${span}.at] === ${Tag.IN_KEY} ? (${span}.at++, ${key}[${inKey.indexOf(name)}]) : ${next}`
        : next,
    ];
    const fields = `(${span}.at += ${1 + encodedNumberBytes(names.length)}, ${objectCode(names.map(fieldOf))})`;
    return `(${span}.bytes[${span}.at] === ${Tag.ARRAY} ? ${fields} : ${next}.row)`;
  }
}

/** Whether it is a plain object with these fields, in this order. */
export function hasJust(row: object, names: readonly string[]): boolean {
  if (Object.getPrototypeOf(row) !== Object.prototype) return false;
  let at = 0;
  for (const name in row) if (name !== names[at++]) return false;
  return at === names.length;
}

/** A row that shares nothing with the given one that a function could change. */
export function copyOf(row: unknown): unknown {
  if (typeof row !== "object" || row === null) return row;
  if (Object.getPrototypeOf(row) !== Object.prototype) return snapshot(row);
  const copy: Record<string, unknown> = { ...row };
  for (const name in copy) {
    const value = copy[name];
    if (typeof value !== "object" || value === null || value instanceof Decimal) continue;
    copy[name] =
      value instanceof Date ? storedDate(value.getTime(), kindOfDate(value), nanosOf(value)) : snapshot(value);
  }
  return copy;
}
