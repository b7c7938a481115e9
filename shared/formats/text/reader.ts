import type { ReadOptions } from "../../api/formats.ts";
import type { ByteSource, Piece, Reader, RecordBatch } from "../reader.ts";
import { type LineBlock, lineBlocks } from "./line-blocks.ts";
import { LineDecoder } from "./lines.ts";
import { mayBeCut, TextFiles } from "./text-files.ts";

/** Makes the records of a block of one file. */
type BlockParser = (block: LineBlock, decoder: LineDecoder) => RecordBatch;

/** Reads a format that has one record a line: the line itself, or what the file's parser makes of it. */
export function textReader(options: ReadOptions, parserFor?: (path: string) => BlockParser): Reader {
  const decoder = new LineDecoder(options.encoding);
  const files = new TextFiles(decoder.encoding);
  return {
    unit: "byte",
    splittable: mayBeCut,
    async *read(source: ByteSource, piece: Piece): AsyncGenerator<RecordBatch> {
      const parse = parserFor?.(piece.path);
      for await (const block of lineBlocks(source, piece, files)) {
        yield parse ? parse(block, decoder) : decoder.lines(block);
      }
    },
  };
}
