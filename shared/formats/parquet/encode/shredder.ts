import type { SchemaElement } from "hyparquet/src/types.js";
import { UsageError } from "../../../base/errors.ts";
import { Span } from "../../../shuffle/codec/bytes.ts";
import { CellProblem, type Column, cellProblem, columnOf, listColumns } from "../../columns/cell-types.ts";
import { MAX_WIDTH, mismatch, type Scalar, scalarOf } from "./scalars.ts";

// A record is checked and turned into bytes the moment it is written, so the job may change its object afterwards, and
// rows can wait on disk. A row is its length in 4 bytes, then an entry for each value or null of each leaf:
//
//   leaf (2 bytes) | definition level (1) | repetition level (1) | the value in the plain encoding, unless it is null

export const LENGTH_BYTES = 4;
export const ENTRY_BYTES = 4;
const MAX_LEAVES = 10_000;

/** A column of plain values, as Parquet stores it. A nested column has one for each of its innermost fields. */
export interface Leaf {
  readonly path: string[];
  readonly element: SchemaElement;
  readonly scalar: Scalar;
  readonly maxDefinition: number;
  readonly maxRepetition: number;
}

type Put = (to: Span, value: unknown, repetition: number) => void;
type Fields = Record<string, unknown>;

interface Place {
  readonly path: string[];
  /** The path as the job sees it, such as `items[].price`. */
  readonly label: string;
  readonly definition: number;
  readonly repetition: number;
}

/** Turns records into rows of entries, by the schema that the output's columns give. */
export class Shredder {
  readonly schema: SchemaElement[];
  readonly leaves: Leaf[] = [];
  private readonly names: readonly string[];
  private readonly puts: readonly Put[];
  private readonly inherited: readonly boolean[];
  private readonly mayAllBeMissing: boolean;

  /** With `mayAllBeMissing`, a record has had other fields that went into its folder's name. */
  constructor(columns: readonly Column[], mayAllBeMissing: boolean) {
    this.schema = [{ name: "schema", num_children: columns.length }];
    this.names = columns.map(({ name }) => name);
    this.inherited = this.names.map((name) => name in Object.prototype);
    this.mayAllBeMissing = mayAllBeMissing;
    this.puts = columns.map((column) =>
      this.field(column, { path: [], label: column.name, definition: 0, repetition: 0 }),
    );
    if (this.leaves.length > MAX_LEAVES) {
      throw new UsageError(
        `The output parquet() has more than ${MAX_LEAVES} columns, nested ones included. Use a list.`,
      );
    }
  }

  /** Appends one row. If it throws, `to` holds what it did before. */
  write(to: Span, record: unknown): void {
    const start = to.at;
    to.reserve(LENGTH_BYTES);
    to.at += LENGTH_BYTES;
    try {
      if (Array.isArray(record)) this.byPosition(to, record);
      else if (record instanceof Map) this.byName(to, Object.fromEntries(record));
      else if (isFields(record)) this.byName(to, record);
      else this.byPosition(to, [record]);
    } catch (error) {
      to.at = start;
      throw error;
    }
    to.view.setInt32(start, to.at - start - LENGTH_BYTES, true);
  }

  private byName(to: Span, record: Fields): void {
    const { names, puts, inherited } = this;
    let isFound = this.mayAllBeMissing;
    for (let at = 0; at < puts.length; at++) {
      const value = inherited[at] ? ownField(record, names[at]!) : record[names[at]!];
      if (value !== undefined) isFound = true;
      puts[at]!(to, value, 0);
    }
    if (!isFound && !names.some((name) => Object.hasOwn(record, name))) {
      throw this.otherShape(`the fields ${Object.keys(record).join(", ")}`);
    }
  }

  private byPosition(to: Span, values: readonly unknown[]): void {
    const { puts } = this;
    if (values.length !== puts.length) throw this.otherShape(`${values.length} field${values.length === 1 ? "" : "s"}`);
    for (let at = 0; at < puts.length; at++) puts[at]!(to, values[at], 0);
  }

  private otherShape(found: string): Error {
    return new Error(
      `a record has ${found}, but the columns are ${this.names.join(", ")}. Yield an object with those fields.`,
    );
  }

  private field(column: Column, parent: Place): Put {
    const { name, optional } = column;
    const type = column.type!;
    const place = { ...parent, path: [...parent.path, name], definition: parent.definition + (optional ? 1 : 0) };
    const element = { name, repetition_type: optional ? "OPTIONAL" : "REQUIRED" } as const;
    const firstLeaf = this.leaves.length;
    let put: Put;
    if (typeof type === "object" && type.kind === "list")
      put = this.list(columnOf("element", type.element), element, place);
    else if (typeof type === "object" && type.kind === "struct")
      put = this.struct(listColumns(type.fields), element, place);
    else put = this.leaf(scalarOf(type), element, place);
    const putNull = absence(firstLeaf, this.leaves.length, parent.definition);
    return (to, value, repetition) => {
      if (value !== null && value !== undefined) put(to, value, repetition);
      else if (optional) putNull(to, repetition);
      else throw problem(value, place, missing(column));
    };
  }

  private leaf(scalar: Scalar, field: SchemaElement, place: Place): Put {
    const { path, definition: maxDefinition, repetition: maxRepetition } = place;
    const element = { ...field, ...scalar.element };
    const entry = entryOf(this.leaves.length, maxDefinition);
    this.schema.push(element);
    this.leaves.push({ path, element, scalar, maxDefinition, maxRepetition });
    const { put } = scalar;
    return (to, value, repetition) => {
      to.reserve(ENTRY_BYTES + MAX_WIDTH);
      to.view.setInt32(to.at, entry | repetition, true);
      to.at += ENTRY_BYTES;
      try {
        put(to, value);
      } catch (error) {
        throw problem(value, place, error);
      }
    };
  }

  private list(element: Column, field: SchemaElement, place: Place): Put {
    this.schema.push(
      { ...field, num_children: 1, converted_type: "LIST", logical_type: { type: "LIST" } },
      { name: "list", repetition_type: "REPEATED", num_children: 1 },
    );
    const firstLeaf = this.leaves.length;
    const inner = {
      path: [...place.path, "list"],
      label: `${place.label}[]`,
      definition: place.definition + 1,
      repetition: place.repetition + 1,
    };
    const put = this.field(element, inner);
    const putEmpty = absence(firstLeaf, this.leaves.length, place.definition);
    return (to, value, repetition) => {
      const items = value instanceof Set ? [...value] : value;
      if (!Array.isArray(items)) throw problem(value, place, mismatch("an array"));
      if (items.length === 0) putEmpty(to, repetition);
      for (let at = 0; at < items.length; at++) put(to, items[at], at === 0 ? repetition : inner.repetition);
    };
  }

  private struct(fields: readonly Column[], field: SchemaElement, place: Place): Put {
    this.schema.push({ ...field, num_children: fields.length });
    const puts = fields.map((inner) => this.field(inner, { ...place, label: `${place.label}.${inner.name}` }));
    const inherited = fields.map(({ name }) => name in Object.prototype);
    return (to, value, repetition) => {
      const object = value instanceof Map ? Object.fromEntries(value) : value;
      if (!isFields(object)) throw problem(value, place, mismatch("an object"));
      for (let at = 0; at < puts.length; at++) {
        const { name } = fields[at]!;
        puts[at]!(to, inherited[at] ? ownField(object, name) : object[name], repetition);
      }
    };
  }
}

const scratch = Span.allocate(MAX_WIDTH);

/** For a column that goes into a folder's name. It takes the same values as it would in a part. */
export function checkValue(column: Column, value: unknown): void {
  scratch.at = 0;
  if (value !== null && value !== undefined) scalarOf(column.type!).put(scratch, value);
  else if (!column.optional) throw missing(column);
}

function entryOf(leaf: number, definition: number): number {
  return (leaf << 16) | (definition << 8);
}

/** A null or an empty list takes one entry in every leaf under it. */
function absence(firstLeaf: number, endLeaf: number, definition: number): (to: Span, repetition: number) => void {
  return (to, repetition) => {
    to.reserve(ENTRY_BYTES * (endLeaf - firstLeaf));
    for (let leaf = firstLeaf; leaf < endLeaf; leaf++, to.at += ENTRY_BYTES) {
      to.view.setInt32(to.at, entryOf(leaf, definition) | repetition, true);
    }
  };
}

function isFields(value: unknown): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  return value.constructor === Object || Object.prototype.toString.call(value) === "[object Object]";
}

/** Every object seems to have a field such as `constructor`. */
function ownField(fields: Fields, name: string): unknown {
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}

function missing({ type }: Column): Error {
  return new Error(`is not allowed. To write it as null, give the column the type optional(${type!.name}).`);
}

function problem(value: unknown, { label }: Place, error: unknown): Error {
  return new CellProblem(cellProblem(value, label, error));
}
