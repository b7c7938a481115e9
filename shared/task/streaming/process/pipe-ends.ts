import { closeSync, constants, openSync, readSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { KB } from "../../../base/units.ts";

const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants;

/** What a pipe holds. */
const PIPE_BYTES = 64 * KB;
const NUDGE_MS = 20;

/** Our end of a process's standard input. */
export class InputPipe {
  /** For the process. The caller closes it. */
  readonly farEnd: number;
  private readonly path: string;
  private readonly socket: Socket;
  private nudging: NodeJS.Timeout | undefined;

  constructor(path: string) {
    this.path = path;
    this.farEnd = openSync(path, O_RDONLY | O_NONBLOCK);
    this.socket = new Socket({ fd: openSync(path, O_WRONLY | O_NONBLOCK), readable: false });
    this.socket.on("error", () => {});
  }

  /** Waits until the pipe has taken the bytes. Gives false if the process no longer reads. */
  write(bytes: Buffer): Promise<boolean> {
    return new Promise((resolve) => this.socket.write(bytes, (error) => resolve(!error && !this.socket.destroyed)));
  }

  /** A process that opens `/dev/stdin` after this would wait for a writer for ever, so one comes and goes now and then. */
  end(): void {
    if (this.socket.destroyed) return;
    this.socket.destroy();
    this.nudging = setInterval(() => {
      try {
        closeSync(openSync(this.path, O_WRONLY | O_NONBLOCK));
      } catch {
        // The process has closed its input.
      }
    }, NUDGE_MS);
  }

  close(): void {
    this.socket.destroy();
    clearInterval(this.nudging);
  }
}

/** Our end of a process's standard output or error. It gathers bytes, and stops reading while it holds enough. */
export class OutputPipe {
  /** For the process. The caller closes it. */
  readonly farEnd: number;
  private readonly descriptor: number;
  private readonly socket: Socket;
  private readonly enough: number;
  private readonly gathered: Buffer;
  private size = 0;
  private writerHasEnded = false;
  private failure: Error | undefined;
  private wake: (() => void) | undefined;

  constructor(path: string, enough: number) {
    const buffer = Buffer.allocUnsafeSlow(PIPE_BYTES);
    const callback = (size: number): boolean => {
      this.size += buffer.copy(this.gathered, this.size, 0, size);
      if (this.size >= enough) this.wake?.();
      return this.size < enough;
    };
    this.enough = enough;
    this.gathered = Buffer.allocUnsafeSlow(enough + PIPE_BYTES);
    this.descriptor = openSync(path, O_RDONLY | O_NONBLOCK);
    this.farEnd = openSync(path, O_WRONLY);
    const options = { fd: openSync(path, O_RDONLY | O_NONBLOCK), writable: false, onread: { buffer, callback } };
    this.socket = new Socket(options as SocketConstructorOpts).on("error", (error) => {
      this.failure = error;
      this.wake?.();
    });
  }

  /** A chunk is valid until the next is asked for. They end once `drain` has been called and the pipe is empty. */
  async *chunks(): AsyncGenerator<Buffer> {
    const { gathered, socket } = this;
    while (!this.writerHasEnded) {
      if (this.failure) throw this.failure;
      if (this.size < this.enough) {
        await new Promise<void>((resolve) => (this.wake = resolve));
        continue;
      }
      yield gathered.subarray(0, this.size);
      this.size = 0;
      socket.resume();
    }
    for (let size = this.size || this.readNow(); size > 0; size = this.readNow()) yield gathered.subarray(0, size);
  }

  /** Call when the process has ended. A daemon that it started may hold the pipe open, so its end is not waited for. */
  drain(): void {
    this.writerHasEnded = true;
    this.socket.destroy();
    this.wake?.();
  }

  close(): void {
    this.drain();
    closeSync(this.descriptor);
  }

  private readNow(): number {
    try {
      return readSync(this.descriptor, this.gathered);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EAGAIN") return 0;
      throw error;
    }
  }
}
