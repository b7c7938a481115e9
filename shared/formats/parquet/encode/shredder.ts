import type { SchemaElement } from "hyparquet/src/types.js";
import { bytes, type DeclaredType } from "../../../api/column-types.ts";
import { UsageError } from "../../../base/errors.ts";
import { Span } from "../../../shuffle/codec/bytes.ts";
import { CellProblem, type Column, cellProblem, columnOf, listColumns } from "../../columns/cell-types.ts";
import { FieldFinder } from "../../columns/column-names.ts";
import { castOf, isFields } from "../../columns/stored-values.ts";
import { encoded, MAX_WIDTH, mismatch, type Scalar, scalarOf } from "./scalars.ts";
import { encodeVariant } from "./variant.ts";

// A record is checked and turned into bytes the moment it is written, so the job may change its object afterwards, and
// rows can wait on disk. A row is its length in 4 bytes, then an entry for each value or null of each leaf:
//
//   leaf (2 bytes) | definition level (1) | repetition level (1) | the value in the plain encoding, unless it is null

export const LENGTH_BYTES = 4;
const ENTRY_BYTES = 4;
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
  private readonly finder: FieldFinder;
  private readonly mayAllBeMissing: boolean;

  /** With `mayAllBeMissing`, a record has had other fields that went into its folder's name. */
  constructor(columns: readonly Column[], mayAllBeMissing: boolean) {
    this.schema = [{ name: "schema", num_children: columns.length }];
    this.names = columns.map(({ name }) => name);
    this.finder = new FieldFinder(columns);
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
    const { names, puts, finder } = this;
    if (this.inOrder(to, record)) return;
    let isFound = this.mayAllBeMissing;
    for (let at = 0; at < puts.length; at++) {
      const value = finder.valueIn(record, at);
      if (value !== undefined) isFound = true;
      puts[at]!(to, value, 0);
    }
    if (!isFound && !names.some((name) => Object.hasOwn(record, name))) {
      throw this.otherShape(`the fields ${Object.keys(record).join(", ")}`);
    }
  }

  /** Writes a record whose first fields are the columns, which V8 then need not look up by name. Returns whether it is one. */
  private inOrder(to: Span, record: Fields): boolean {
    const { names, puts } = this;
    const start = to.at;
    let at = 0;
    for (const name in record) {
      if (name !== names[at] || record[name] === undefined) break;
      puts[at++]!(to, record[name], 0);
    }
    if (at < names.length) to.at = start;
    return at === names.length;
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
    const put =
      (typeof type === "object" && this.group(type, element, place)) || this.leaf(scalarOf(type), element, place);
    const putNull = absence(firstLeaf, this.leaves.length, parent.definition);
    return (to, value, repetition) => {
      if (value !== null && value !== undefined) put(to, value, repetition);
      else if (optional) putNull(to, repetition);
      else throw problem(value, place, missing(column));
    };
  }

  /** Undefined for a type that takes one leaf. */
  private group(type: DeclaredType, field: SchemaElement, place: Place): Put | undefined {
    if (type.kind === "list") return this.list(columnOf("element", type.element), field, place);
    if (type.kind === "map")
      return this.map({ name: "key", type: type.key }, columnOf("value", type.entry), field, place);
    if (type.kind === "struct") return this.struct(listColumns(type.fields), field, place);
    return type.kind === "variant" ? this.variant(field, place) : undefined;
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
    const put = this.repeated("LIST", [element], field, place);
    return (to, value, repetition) => {
      const items = value instanceof Set ? [...value] : value;
      if (!Array.isArray(items)) throw problem(value, place, mismatch("an array"));
      put(to, items, repetition);
    };
  }

  private map(key: Column, entry: Column, field: SchemaElement, place: Place): Put {
    const put = this.repeated("MAP", [key, entry], field, place);
    const keyOfName = castOf(key)!;
    // Bytes have more than one text, so a name cannot say which they are.
    const takesObjects = (key.type as DeclaredType).kind !== "bytes";
    const entriesOf = (value: unknown): unknown[] => {
      if (value instanceof Map) return [...value].flat();
      if (!takesObjects || !isFields(value)) throw mismatch(takesObjects ? "a Map or an object" : "a Map");
      return Object.entries(value).flatMap(([name, member]) => [keyOfName(name), member]);
    };
    return (to, value, repetition) => put(to, explained(entriesOf, value, place), repetition);
  }

  /** What it gives takes an array with a value for each of `fields`, once for each repeat. */
  private repeated(type: "LIST" | "MAP", fields: readonly Column[], field: SchemaElement, place: Place): Put {
    const name = type === "LIST" ? "list" : "key_value";
    this.schema.push(
      { ...field, num_children: 1, converted_type: type, logical_type: { type } },
      { name, repetition_type: "REPEATED", num_children: fields.length },
    );
    const firstLeaf = this.leaves.length;
    const inner = {
      path: [...place.path, name],
      label: `${place.label}[]`,
      definition: place.definition + 1,
      repetition: place.repetition + 1,
    };
    const puts = fields.map((each) => this.field(each, inner));
    const putEmpty = absence(firstLeaf, this.leaves.length, place.definition);
    return (to, value, repetition) => {
      const items = value as readonly unknown[];
      if (items.length === 0) putEmpty(to, repetition);
      for (let at = 0; at < items.length; at++) {
        puts[at % puts.length]!(to, items[at], at < puts.length ? repetition : inner.repetition);
      }
    };
  }

  private struct(fields: readonly Column[], field: SchemaElement, place: Place): Put {
    this.schema.push({ ...field, num_children: fields.length });
    const puts = fields.map((inner) => this.field(inner, { ...place, label: `${place.label}.${inner.name}` }));
    const finder = new FieldFinder(fields);
    return (to, value, repetition) => {
      const object = value instanceof Map ? Object.fromEntries(value) : value;
      if (!isFields(object)) throw problem(value, place, mismatch("an object"));
      for (let at = 0; at < puts.length; at++) puts[at]!(to, finder.valueIn(object, at), repetition);
    };
  }

  private variant(field: SchemaElement, place: Place): Put {
    const fields = listColumns({ metadata: bytes, value: bytes });
    const put = this.struct(fields, { ...field, logical_type: { type: "VARIANT" } }, place);
    const encode = (value: unknown): unknown => encoded("a variant", () => encodeVariant(value));
    return (to, value, repetition) => put(to, explained(encode, value, place), repetition);
  }
}

function explained<Result>(convert: (value: unknown) => Result, value: unknown, place: Place): Result {
  try {
    return convert(value);
  } catch (error) {
    throw problem(value, place, error);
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

function missing({ type }: Column): Error {
  return new Error(`is not allowed. To write it as null, give the column the type optional(${type!.name}).`);
}

function problem(value: unknown, { label }: Place, error: unknown): Error {
  return new CellProblem(cellProblem(value, label, error));
}
