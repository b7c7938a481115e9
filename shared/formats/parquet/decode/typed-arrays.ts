/**
 * Memory for the values of one slice of rows, which the next slice uses again. New memory for each would cost page
 * faults, and make V8 collect its whole heap again and again.
 */
export class Arena {
  private buffer = new ArrayBuffer(0);
  private used = 0;

  take<Values>(Type: { new (buffer: ArrayBuffer, at: number, length: number): Values }, length: number): Values {
    const bytes = 8 * length;
    if (this.used + bytes > this.buffer.byteLength)
      [this.buffer, this.used] = [new ArrayBuffer(2 * (this.used + bytes)), 0];
    this.used += bytes;
    return new Type(this.buffer, this.used - bytes, length);
  }

  reset(): void {
    this.used = 0;
  }
}

/** The values of some arrays in one, which is a typed array if they all are of one kind. */
export function joined(parts: readonly ArrayLike<unknown>[], arena: Arena): ArrayLike<unknown> {
  const first = parts[0];
  const length = parts.reduce((total, part) => total + part.length, 0);
  if (!parts.every((part) => part.constructor === first!.constructor) || !ArrayBuffer.isView(first))
    return ([] as unknown[]).concat(...parts.map((part) => (Array.isArray(part) ? part : Array.from(part))));
  const all = arena.take<Float64Array>(first.constructor as Float64ArrayConstructor, length);
  let at = 0;
  for (const part of parts) {
    all.set(part as Float64Array, at);
    at += part.length;
  }
  return all;
}

/** Values that may still be in their dictionary. */
export interface Stored {
  readonly values: ArrayLike<unknown>;
  /** If it is set, the entries are those of `values` at these places. */
  readonly indexes?: Int32Array;
}

/** Numbers stay in a typed array, where they are no objects. Each kind has its own loop, which V8 optimises for it alone. */
export function entriesOf({ values, indexes }: Stored, arena: Arena): ArrayLike<unknown> {
  if (!indexes) return values;
  const { length } = indexes;
  if (values instanceof Float64Array) return floatsAt(values, indexes, arena.take(Float64Array, length));
  if (values instanceof Int32Array) return integersAt(values, indexes, arena.take(Int32Array, length));
  return values instanceof BigInt64Array
    ? bigintsAt(values, indexes, arena.take(BigInt64Array, length))
    : valuesAt(values, indexes);
}

function floatsAt(dictionary: Float64Array, indexes: Int32Array, values: Float64Array): Float64Array {
  for (let at = 0; at < values.length; at++) values[at] = dictionary[indexes[at]!]!;
  return values;
}

function integersAt(dictionary: Int32Array, indexes: Int32Array, values: Int32Array): Int32Array {
  for (let at = 0; at < values.length; at++) values[at] = dictionary[indexes[at]!]!;
  return values;
}

function bigintsAt(dictionary: BigInt64Array, indexes: Int32Array, values: BigInt64Array): BigInt64Array {
  for (let at = 0; at < values.length; at++) values[at] = dictionary[indexes[at]!]!;
  return values;
}

function valuesAt(dictionary: ArrayLike<unknown>, indexes: Int32Array): unknown[] {
  const values = new Array<unknown>(indexes.length);
  for (let at = 0; at < values.length; at++) values[at] = dictionary[indexes[at]!];
  return values;
}
