import { isAscii } from "node:buffer";
import { TextDecoder } from "node:util";
import { KB } from "../../base/units.ts";
import type { RecordBatch } from "../reader.ts";
import type { LineBlock } from "./line-blocks.ts";
import { LineEnds } from "./line-ends.ts";

export interface Lines extends RecordBatch {
  /** Without its line end. Invalid bytes, which make it a `problem`, stand as U+FFFD. */
  readonly record: string;
  readonly ending: string;
}

/** Strings of this size die young, which the garbage collector does for nothing. */
const WINDOW_BYTES = 64 * KB;

export class LineDecoder {
  /** The canonical name. */
  readonly encoding: string;
  readonly ends: LineEnds;
  private readonly decoder: TextDecoder;

  constructor(label: string | undefined) {
    // The mark is dropped at the start of a file only, not of every block.
    this.decoder = new TextDecoder(label, { fatal: true, ignoreBOM: true });
    this.encoding = this.decoder.encoding;
    this.ends = new LineEnds(this.encoding);
  }

  lines(block: LineBlock): Lines {
    return new WindowedLines(block, this);
  }

  /** Decodes one record, line ends and all. Invalid bytes, which make it a `problem`, stand as U+FFFD. */
  text(bytes: Buffer): { text: string; problem?: string } {
    const text = decode(bytes, this.decoder);
    if (text !== undefined) return { text };
    return { text: new TextDecoder(this.encoding).decode(bytes), problem: invalidText(this.encoding, "record") };
  }

  /** Decodes the whole lines that come next in a block. */
  window({ bytes, offset }: LineBlock, start: number): [lines: Lines, end: number] {
    const end = this.ends.after(bytes, start + WINDOW_BYTES);
    return [this.decoded({ bytes: bytes.subarray(start, end), offset: offset + start }), end];
  }

  /** Decodes a small block at once. */
  decoded(block: LineBlock): Lines {
    const text = decode(block.bytes, this.decoder);
    return text === undefined
      ? new DamagedLines(block, this.decoder, this.ends)
      : new SlicedLines(block, text, this.ends);
  }
}

function decode(bytes: Buffer, decoder: TextDecoder): string | undefined {
  if (decoder.encoding === "utf-8" && isAscii(bytes)) return bytes.toString("latin1");
  try {
    // Unless it streams, Node 20 reads windows-1252 as ISO 8859-1, and loses the euro sign and curly quotes.
    return decoder.decode(bytes, { stream: decoder.encoding === "windows-1252" });
  } catch {
    return undefined;
  }
}

/** The lines of a block, which is decoded a window at a time. */
class WindowedLines implements Lines {
  private readonly block: LineBlock;
  private readonly decoder: LineDecoder;
  private lines: Lines;
  private end: number;

  constructor(block: LineBlock, decoder: LineDecoder) {
    this.block = block;
    this.decoder = decoder;
    [this.lines, this.end] = decoder.window(block, 0);
  }

  next(): boolean {
    return this.lines.next() || this.nextWindow();
  }

  private nextWindow(): boolean {
    if (this.end >= this.block.bytes.length) return false;
    [this.lines, this.end] = this.decoder.window(this.block, this.end);
    return this.lines.next();
  }

  get record(): string {
    return this.lines.record;
  }

  get problem(): string | undefined {
    return this.lines.problem;
  }

  get offset(): number {
    return this.lines.offset;
  }

  get size(): number {
    return this.lines.size;
  }

  get ending(): string {
    return this.lines.ending;
  }
}

/** Lines sliced from a block that was decoded at once. Byte offsets are worked out only when asked for. */
class SlicedLines implements Lines {
  record = "";
  readonly problem = undefined;
  private readonly text: string;
  private readonly block: LineBlock;
  private readonly ends: LineEnds;
  private at = 0;
  private line = -1;
  private measuredLine = 0;
  private measuredAt = 0;

  constructor(block: LineBlock, text: string, ends: LineEnds) {
    this.text = text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
    this.block = block;
    this.ends = ends;
  }

  next(): boolean {
    const { text, at } = this;
    if (at >= text.length) return false;
    let end = text.indexOf("\n", at);
    if (end < 0) end = text.length;
    this.record = text.slice(at, end);
    this.at = end + 1;
    this.line++;
    return true;
  }

  get size(): number {
    return this.record.length + 1;
  }

  get offset(): number {
    const { bytes, offset } = this.block;
    if (this.text.length === bytes.length) return offset + this.at - this.size;
    for (; this.measuredLine < this.line; this.measuredLine++)
      this.measuredAt = this.ends.after(bytes, this.measuredAt);
    return offset + this.measuredAt;
  }

  get ending(): string {
    return this.ends.ending(this.block.bytes, this.offset - this.block.offset);
  }
}

/** A block with invalid bytes somewhere, decoded line by line so that only the damaged lines are lost. */
class DamagedLines implements Lines {
  record = "";
  problem: string | undefined;
  offset = 0;
  private readonly block: LineBlock;
  private readonly decoder: TextDecoder;
  private readonly ends: LineEnds;
  private at = 0;

  constructor(block: LineBlock, decoder: TextDecoder, ends: LineEnds) {
    this.block = block;
    this.decoder = decoder;
    this.ends = ends;
  }

  next(): boolean {
    const { bytes, offset } = this.block;
    if (this.at >= bytes.length) return false;
    const end = this.ends.find(bytes, this.at);
    const line = bytes.subarray(this.at, end);
    const text = decode(line, this.decoder);
    this.record = text ?? new TextDecoder(this.decoder.encoding).decode(line);
    this.problem = text === undefined ? invalidText(this.decoder.encoding) : undefined;
    this.offset = offset + this.at;
    this.at = this.ends.after(bytes, end);
    return true;
  }

  get size(): number {
    return this.record.length + 1;
  }

  get ending(): string {
    return this.ends.ending(this.block.bytes, this.offset - this.block.offset);
  }
}

function invalidText(encoding: string, what = "line"): string {
  return `the ${what} is not valid ${encoding.toUpperCase()}. Set the input's encoding option to the file's, such as { encoding: "latin1" }.`;
}
