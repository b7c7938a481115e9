import { KB } from "./units.ts";

export const PAGE_BYTES = 64 * KB;

export interface Memory {
  readonly buffer: ArrayBuffer;
  grow(pages: number): void;
}

/** Its types come only with those of a browser. */
declare const WebAssembly: {
  Module: new (code: Uint8Array) => object;
  Memory: new (size: { initial: number }) => Memory;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

const modules = new Map<string, object>();

/** Gives some kernels, in base64, a memory of their own. Pages that are never touched take up none of the machine's. */
export function instantiate<Kernels>(base64: string, bytes: number): { kernels: Kernels; memory: Memory } {
  if (!modules.has(base64)) modules.set(base64, new WebAssembly.Module(Buffer.from(base64, "base64")));
  const memory = new WebAssembly.Memory({ initial: Math.ceil(bytes / PAGE_BYTES) });
  return { kernels: new WebAssembly.Instance(modules.get(base64)!, { env: { memory } }).exports as Kernels, memory };
}
