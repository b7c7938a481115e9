import { checkDepth } from "../codec/value-writer.ts";

/** Roughly what a value takes on V8's heap, with the reference to it. */
export function heapBytes(value: unknown, depth: number): number {
  if (typeof value === "number") return 8;
  if (typeof value === "string") return 24 + 2 * value.length;
  if (typeof value !== "object" || value === null) return 24;
  return objectBytes(value, depth + 1);
}

function objectBytes(value: object, depth: number): number {
  checkDepth(depth);
  let total = 64;
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) total += heapBytes(value[i], depth);
  } else if (ArrayBuffer.isView(value)) {
    total += 128 + value.byteLength;
  } else if (value instanceof Set || value instanceof Map) {
    total += 128 + 32 * value.size;
    for (const element of value.values()) total += heapBytes(element, depth);
    if (value instanceof Map) for (const key of value.keys()) total += heapBytes(key, depth);
  } else {
    for (const name in value) total += 8 + heapBytes((value as Record<string, unknown>)[name], depth);
  }
  return total;
}
