import { pipeline } from "node:stream/promises";
import { StringDecoder } from "node:string_decoder";
import { printableLines } from "./terminal.ts";

/** What a write gives once its reader, such as `head`, has seen enough or its terminal has gone. */
const READER_LEFT = new Set(["EPIPE", "ECONNRESET", "EIO"]);

const undivertedWrite = process.stdout.write;

let outputError: NodeJS.ErrnoException | undefined;

/**
 * Left alone, a failed write to either stream ends the process wherever it is, even in the middle of publishing.
 * With this the command goes on to its end, and fails there only if a result that somebody wanted was lost.
 */
export function outliveClosedStreams(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error: NodeJS.ErrnoException): void => {
    const first = !outputError;
    outputError = error;
    if (!first || READER_LEFT.has(error.code ?? "")) return;
    console.error(`error: Standard output could not be written (${error.message}).`);
    process.once("exit", (code) => {
      process.exitCode = code || 1;
    });
  });
}

/** Copies bytes to standard output unchanged, for as long as it takes them. */
export async function printBytes(bytes: AsyncIterable<Buffer>, signal?: AbortSignal): Promise<void> {
  // If a job has been loaded into this process, the stream leads to standard error.
  const { write } = process.stdout;
  process.stdout.write = undivertedWrite;
  try {
    await pipeline(bytes, process.stdout, { end: false, signal });
  } catch (error) {
    if (error !== outputError) throw error;
  } finally {
    process.stdout.write = write;
  }
}

/** From here on, whatever a job in this process writes to either stream goes to standard error, escaped. */
export function divertJobOutput(): void {
  const write = process.stderr.write.bind(process.stderr);
  for (const stream of [process.stdout, process.stderr]) {
    const decoder = new StringDecoder();
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      const done = rest.find((argument) => typeof argument === "function") as (() => void) | undefined;
      return write(printableLines(decoder.write(chunk)), done);
    };
  }
}
