import { isAscii } from "node:buffer";
import { instantiate } from "../../../base/wasm.ts";
import { INPUT, MEMORY_BYTES, MOST_PLAN_BYTES, PLAN, SLOTS, TEXT } from "./memory-map.ts";
import { WASM_BASE64 } from "./wasm.generated.ts";

export type PickKernel = "pickCsv" | "pickJson";

interface Kernels extends Record<PickKernel, (length: number) => number> {
  textBytes(): number;
  reachedByte(): number;
}

export interface Picks {
  /** The next call overwrites them. */
  readonly slots: Buffer;
  readonly text: string;
  /** How many bytes of the input they cover. */
  readonly taken: number;
}

/** One for each thread. It keeps nothing from one call to the next, so readers may take turns. */
let loaded: { readonly kernels: Kernels; readonly memory: Buffer } | undefined;

/** Takes whole lines of valid UTF-8, of at most `MOST_INPUT_BYTES` together. */
export function pick(kernel: PickKernel, plan: Buffer, lines: Buffer): Picks {
  loaded ??= load();
  const { kernels, memory } = loaded;
  memory.set(plan, PLAN);
  memory.set(lines, INPUT);
  const slots = memory.subarray(SLOTS, SLOTS + kernels[kernel](lines.length));
  const text = memory.subarray(TEXT, TEXT + kernels.textBytes());
  return { slots, text: text.toString(isAscii(text) ? "latin1" : "utf8"), taken: kernels.reachedByte() };
}

/** A string becomes two words: where in the plan its bytes are, and how many. Undefined if the plan is too large. */
export function encodePlan(entries: readonly (number | string)[]): Buffer | undefined {
  const names = entries.filter((entry) => typeof entry === "string");
  let nameAt = 4 * (entries.length + names.length);
  const words = entries.flatMap((entry) => {
    if (typeof entry === "number") return entry;
    const length = Buffer.byteLength(entry);
    nameAt += length;
    return [nameAt - length, length];
  });
  if (nameAt > MOST_PLAN_BYTES) return undefined;
  return Buffer.concat([Buffer.from(Int32Array.from(words).buffer), ...names.map((name) => Buffer.from(name))]);
}

function load(): NonNullable<typeof loaded> {
  const { kernels, memory } = instantiate<Kernels>(WASM_BASE64, MEMORY_BYTES);
  return { kernels, memory: Buffer.from(memory.buffer) };
}
