import { isAscii, isUtf8 } from "node:buffer";
import { KB } from "../../base/units.ts";
import { FULL_SLOT_BYTES, MOST_INPUT_BYTES, PICKED } from "./kernels/memory-map.ts";
import { type PickKernel, pick } from "./kernels/pick.ts";
import type { LineBlock } from "./line-blocks.ts";
import type { LineDecoder, Lines } from "./lines.ts";
import type { Conversion, RecordMaker } from "./record-maker.ts";

/** How a kernel picks the wanted columns from the lines of one file, and how they become a record. */
export interface PickPlan {
  readonly kernel: PickKernel;
  readonly encoded: Buffer;
  readonly make: RecordMaker;
  /** One for each column. */
  readonly conversions: readonly Conversion[];
}

/** The input, and all that is made of it, stay in the processor's cache. */
const WINDOW_BYTES = 32 * KB;
const SLOT_WORDS = 4;
const NO_SLOTS = new ArrayBuffer(0);

/**
 * The lines of a block, most of which come with their record. A line is decoded only if it is asked for as text, which a
 * reader does when there is no such record. So the reader's own rules decide all that is unusual, and word every problem.
 */
export class PickedLines implements Lines {
  private readonly block: LineBlock;
  private readonly decoder: LineDecoder;
  private readonly plan: PickPlan | undefined;
  /** The words of a picked line's slots. */
  private readonly stride: number;
  private words = new Int32Array(NO_SLOTS);
  private floats = new Float64Array(NO_SLOTS);
  private text = "";
  private slot = 0;
  private nextSlot = 0;
  private slotsEnd = 0;
  private windowStart = 0;
  private windowEnd = 0;
  /** The window as text, once a line has been asked for. Null if it is not all ASCII. */
  private ascii: string | null | undefined = undefined;
  /** Set in a window that no kernel can take. */
  private decoded: Lines | undefined = undefined;

  /** With no plan, no line has a record. */
  constructor(block: LineBlock, decoder: LineDecoder, plan: PickPlan | undefined) {
    this.block = block;
    this.decoder = decoder;
    this.plan = plan;
    this.stride = SLOT_WORDS * (1 + (plan?.conversions.length ?? 0));
  }

  next(): boolean {
    const slot = this.nextSlot;
    if (slot >= this.slotsEnd) return this.decoded?.next() || this.nextWindow();
    this.slot = slot;
    this.nextSlot = slot + (this.words[slot] === PICKED ? this.stride : SLOT_WORDS);
    return true;
  }

  /** The record that the current line makes if it begins one, unless the reader must look at the line itself. */
  picked(): object | undefined {
    if (this.decoded !== undefined || this.words[this.slot] !== PICKED) return undefined;
    try {
      return this.plan!.make(this.words, this.floats, this.text, this.slot, this.plan!.conversions);
    } catch {
      // The reader will meet the same fault, and say where it is.
      return undefined;
    }
  }

  get record(): string {
    if (this.decoded) return this.decoded.record;
    const { bytes } = this.block;
    const { windowStart } = this;
    const start = this.words[this.slot + 2]!;
    const end = this.words[this.slot + 3]!;
    if (this.ascii === undefined) {
      const window = bytes.subarray(windowStart, this.windowEnd);
      this.ascii = isAscii(window) ? window.toString("latin1") : null;
    }
    return this.ascii?.slice(start, end) ?? bytes.toString("utf8", windowStart + start, windowStart + end);
  }

  get problem(): string | undefined {
    return this.decoded?.problem;
  }

  get offset(): number {
    return this.decoded?.offset ?? this.block.offset + this.windowStart + this.words[this.slot + 2]!;
  }

  get size(): number {
    return this.record.length + 1;
  }

  get ending(): string {
    if (this.decoded) return this.decoded.ending;
    return this.decoder.ends.ending(this.block.bytes, this.windowStart + this.words[this.slot + 3]!);
  }

  private nextWindow(): boolean {
    const { block, decoder, plan, windowEnd: start } = this;
    if (start >= block.bytes.length) return false;
    const window = block.bytes.subarray(start, decoder.ends.after(block.bytes, start + WINDOW_BYTES));
    this.windowStart = start;
    this.windowEnd = start + window.length;
    this.nextSlot = this.slotsEnd = 0;
    this.ascii = this.decoded = undefined;
    if (plan && window.length <= MOST_INPUT_BYTES && readsAsUtf8(window, decoder.encoding)) this.pickFrom(window, plan);
    else this.decoded = decoder.decoded({ bytes: window, offset: block.offset + start });
    return this.next();
  }

  private pickFrom(window: Buffer, { kernel, encoded }: PickPlan): void {
    const { slots, text, taken } = pick(kernel, encoded, window);
    if (slots.length > this.words.byteLength) {
      const buffer = new ArrayBuffer(Math.max(slots.length, Math.min(2 * slots.length, FULL_SLOT_BYTES)));
      this.words = new Int32Array(buffer);
      this.floats = new Float64Array(buffer);
    }
    new Uint8Array(this.words.buffer).set(slots);
    this.text = text;
    this.slotsEnd = slots.length >> 2;
    this.windowEnd = this.windowStart + taken;
  }
}

function readsAsUtf8(bytes: Buffer, encoding: string): boolean {
  return encoding === "utf-8" ? isUtf8(bytes) : /^(windows|iso-8859)-/.test(encoding) && isAscii(bytes);
}
