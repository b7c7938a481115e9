import type { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { KB, MB } from "../../base/units.ts";
import { Watchdog } from "./watchdog.ts";

/** For all the reads of a store together, so that one long read has it all and many do not multiply it. */
const SHARED_BYTES = 24 * MB;
/** What each read may hold, whatever the others do. */
const OWN_BYTES = MB;
/** Sockets are drained only between turns of the event loop, so the caller gets this much in one turn. */
const BATCH_BYTES = 256 * KB;

export interface BodyLimits {
  /** How long the server may send nothing. */
  readonly silentMs: number;
  /** How long the caller may take nothing. Ending the body then frees its socket for other reads. */
  readonly idleMs: number;
}

/** Takes bodies off their sockets ahead of the callers, so that the link is busy while they compute. */
export class ReadAhead {
  #held = 0;

  /** Gives the chunks as they came, uncopied. A body that breaks gives what it has brought, and then throws. */
  async *batches(body: Readable, path: string, { silentMs, idleMs }: BodyLimits): AsyncGenerator<Buffer[]> {
    const queue: Buffer[] = [];
    let own = 0;
    let ending: { error?: unknown } | undefined;
    let wake = (): void => {};
    let watchdog: Watchdog | undefined;
    const watch = (ms: number): void => {
      watchdog?.stop();
      watchdog = new Watchdog(ms, () => body.destroy(new Error(`${path}: no data came for ${ms} ms.`)));
    };
    const end = (error?: unknown): void => {
      watchdog?.stop();
      ending ??= { error };
      wake();
    };
    const isFull = (): boolean => own >= OWN_BYTES && this.#held >= SHARED_BYTES;

    watch(silentMs);
    body.on("error", end).on("end", end);
    body.on("close", () => end(body.readableEnded ? undefined : new Error(`${path}: the reply ended early.`)));
    body.on("data", (chunk: Buffer) => {
      if (ending) return;
      queue.push(chunk);
      own += chunk.length;
      this.#held += chunk.length;
      watchdog?.feed();
      if (isFull()) {
        body.pause();
        watch(idleMs);
      }
      wake();
    });

    try {
      while (queue.length > 0 || !ending) {
        if (queue.length === 0) await new Promise<void>((resolve) => (wake = resolve));
        if (!ending) await nextTurn();
        let [count, bytes] = [0, 0];
        while (count < queue.length && bytes < BATCH_BYTES) bytes += queue[count++]!.length;
        own -= bytes;
        this.#held -= bytes;
        if (!ending && body.isPaused() && !isFull()) {
          body.resume();
          watch(silentMs);
        }
        yield queue.splice(0, count);
      }
      if (ending.error) throw ending.error;
    } finally {
      this.#held -= own;
      if (!ending) body.destroy();
      end();
    }
  }
}
