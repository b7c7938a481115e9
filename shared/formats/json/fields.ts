import { blankRecord, CellProblem, type Column, cellProblem } from "../columns/cell-types.ts";
import { foldName } from "../columns/column-names.ts";
import { absentValue, folderValues, mayBeAbsent } from "../columns/folders.ts";
import { type Cast, castOf } from "../columns/stored-values.ts";
import type { Conversion } from "../text/record-maker.ts";

/** The keys of records may be data, with no end to them. */
const FOLDED_NAMES_KEPT = 10_000;

type Members = Record<string, unknown>;

interface Field {
  readonly name: string;
  readonly folded: string;
  /** Every object seems to have a field such as `constructor`. */
  readonly inherited: boolean;
  readonly cast: Cast | undefined;
  /** Undefined if every record must have the field. */
  readonly absent: (() => unknown) | undefined;
}

/** Selects, checks and types the fields that `columns` names, in the JSON values of one file. */
export class JsonFields {
  private readonly fields: readonly Field[];
  private readonly blank: Members;
  private readonly foldedNames = new Map<string, string>();

  constructor(columns: readonly Column[], path: string) {
    const folders = folderValues(path);
    this.blank = blankRecord(columns);
    this.fields = columns.map((column) => {
      const { name } = column;
      const cast = castOf(column);
      const absent = mayBeAbsent(column, folders) ? absentValue(column, folders, cast ?? ((text) => text)) : undefined;
      return { name, folded: foldName(name), inherited: name in Object.prototype, cast, absent };
    });
  }

  /** For each column, what `select` does with its member. They throw wherever it would give a problem. */
  conversions(): Conversion[] {
    return this.fields.map(({ name, cast, absent }) => (member) => {
      if (member !== undefined) return cast ? cast(member) : member;
      if (absent) return absent();
      throw new CellProblem(`there is no field ${JSON.stringify(name)}.`);
    });
  }

  /** The record, or why the value makes none. */
  select(value: unknown): Members | string {
    if (typeof value !== "object" || value === null || Array.isArray(value)) {
      return "the value is not an object, so it has no columns. Leave out columns, or read an array's elements with json().";
    }
    const record = { ...this.blank };
    for (const field of this.fields) {
      const { name, cast, absent } = field;
      let member = field.inherited && !Object.hasOwn(value, name) ? undefined : (value as Members)[name];
      try {
        if (member === undefined) member = this.spelledOtherwise(value as Members, field);
        if (member !== undefined) record[name] = cast ? cast(member) : member;
        else if (absent) record[name] = absent();
        else return missingField(name, value as Members);
      } catch (error) {
        return cellProblem(member, name, error);
      }
    }
    return record;
  }

  private spelledOtherwise(members: Members, { name, folded }: Field): unknown {
    let found: unknown;
    for (const key in members) {
      if (this.fold(key) !== folded) continue;
      if (found !== undefined) throw new CellProblem(`there is more than one field like ${JSON.stringify(name)}.`);
      found = members[key];
    }
    return found;
  }

  private fold(key: string): string {
    let folded = this.foldedNames.get(key);
    if (folded === undefined) {
      folded = foldName(key);
      if (this.foldedNames.size < FOLDED_NAMES_KEPT && key.length < 256) this.foldedNames.set(key, folded);
    }
    return folded;
  }
}

function missingField(name: string, members: Members): string {
  const names = Object.keys(members).slice(0, 30);
  const list = names.find((key) => (members[key] as unknown[] | null)?.[0]?.constructor === Object);
  const shown = names.map((key) => JSON.stringify(key.slice(0, 60))).join(", ") || "none";
  const nested =
    list === undefined ? "" : ` If the records are in a field, use json({ path: ${JSON.stringify(list)} }).`;
  return `there is no field ${JSON.stringify(name)} among ${shown}. To read that as null, make the column optional().${nested}`;
}
