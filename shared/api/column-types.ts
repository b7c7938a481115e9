/** `String`, `Number`, `BigInt`, `Boolean`, `Date`, or a function that converts a cell and throws if it cannot. */
export type CellType = (cell: string) => unknown;

/** A type that JavaScript has no constructor for. It is plain data, as a format is. */
export type DeclaredType<Value = unknown> = {
  /** As a job writes it, for messages. */
  readonly name: string;
  /** Never set: it only carries the type of what is read. */
  readonly value?: Value;
} & (
  | { readonly kind: "int32" | "date" | "bytes" }
  | { readonly kind: "decimal"; readonly precision: number; readonly scale: number }
  | { readonly kind: "list"; readonly element: ColumnType | Optional }
  | { readonly kind: "struct"; readonly fields: TypedColumns }
);

export type ColumnType = CellType | DeclaredType;

export interface Optional<Type extends ColumnType = ColumnType> {
  readonly optional: Type;
}

export interface TypedColumns {
  readonly [name: string]: ColumnType | Optional;
}

/** What a job reads from a column of this type. */
export type Cell<Type> =
  Type extends Optional<infer Present>
    ? Cell<Present> | null
    : Type extends DateConstructor
      ? Date
      : Type extends (cell: string) => infer Value
        ? Value
        : Type extends { readonly kind: string; readonly value?: infer Value }
          ? Value
          : never;

/** A column whose empty cells are `null`, rather than bad records. */
export function optional<Type extends ColumnType>(type: Type): Optional<Type> {
  return { optional: type };
}

/** A whole number of 32 bits. */
export const int32: DeclaredType<number> = { kind: "int32", name: "int32" };

/** A day with no time. It is read as midnight UTC, and written from a `Date`'s day in UTC or from `"2026-01-31"`. */
export const date: DeclaredType<Date> = { kind: "date", name: "date" };

/** Binary data, which is base64 in CSV and JSON. */
export const bytes: DeclaredType<Uint8Array> = { kind: "bytes", name: "bytes" };

/**
 * An exact number of `precision` digits, `scale` of them after the point. It is read as a string such as `"12.50"`, and
 * written from a string, a number or a bigint. Further digits after the point are rounded, a half away from zero.
 */
export function decimal(precision: number, scale: number): DeclaredType<string> {
  return { kind: "decimal", name: `decimal(${precision}, ${scale})`, precision, scale };
}

/** An array whose elements have one type. */
export function list<Element extends ColumnType | Optional>(element: Element): DeclaredType<Cell<Element>[]> {
  return { kind: "list", name: "list(…)", element };
}

/** An object with these fields. */
export function struct<const Fields extends TypedColumns>(
  fields: Fields,
): DeclaredType<{ -readonly [Name in keyof Fields]: Cell<Fields[Name]> }> {
  return { kind: "struct", name: "struct(…)", fields };
}
