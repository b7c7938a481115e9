import { BYTES, FLOATING, SIGNED, SIGNED_BYTES, UNSIGNED } from "../kernels/memory-map.ts";

/** As hyparquet-writer takes a bound. It would scale a decimal that is given as a number, so that is a bigint. */
export type StoredValue = number | bigint | boolean | Uint8Array;

/** How values lie in the plain encoding, and how they sort. */
export interface Storage {
  /** The bytes of each value, or 0 if a length comes before each. */
  readonly width: number;
  /** Absent for a type that has none. */
  readonly order?: number;
  read(value: Buffer): StoredValue;
}

export const INT32: Storage = { width: 4, order: SIGNED, read: (value) => value.readInt32LE() };
export const UINT32: Storage = { ...INT32, order: UNSIGNED };
export const DECIMAL32: Storage = { ...INT32, read: (value) => BigInt(value.readInt32LE()) };
export const INT64: Storage = { width: 8, order: SIGNED, read: (value) => value.readBigInt64LE() };
export const UINT64: Storage = { ...INT64, order: UNSIGNED };

export const INT128: Storage = {
  width: 16,
  order: SIGNED_BYTES,
  read: (value) => (value.readBigInt64BE() << 64n) | value.readBigUInt64BE(8),
};

export const FLOAT: Storage = { width: 4, order: FLOATING, read: (value) => value.readFloatLE() };
export const DOUBLE: Storage = { width: 8, order: FLOATING, read: (value) => value.readDoubleLE() };

/** A byte for each value. A page packs them into bits. */
export const BOOLEAN: Storage = { width: 1, order: BYTES, read: (value) => value[0] === 1 };

export const SIXTEEN_BYTES: Storage = { width: 16, order: BYTES, read: (value) => value };
export const BYTE_ARRAY: Storage = { width: 0, order: BYTES, read: (value) => value.subarray(4) };
