import { setTimeout as sleep } from "node:timers/promises";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 10_000;

/** Tells when to give up on something that began to fail at `failingSince`. Both are milliseconds since 1970. */
export type Patience = (failingSince: number) => number;

/** The pauses between the tries of one request. Only time limits them: no count, and no quota shared with others. */
export class Backoff {
  readonly #patience: Patience;
  #failures = 0;
  #giveUpAt = 0;

  constructor(patience: Patience) {
    this.#patience = patience;
  }

  get failures(): number {
    return this.#failures;
  }

  /** Waits before the next try, or throws `error` if time is up. */
  async pause(error: unknown): Promise<void> {
    if (this.#failures === 0) this.#giveUpAt = this.#patience(Date.now());
    const left = this.#giveUpAt - Date.now();
    if (left <= 0) throw error;
    // The jitter is full, so that tasks that were throttled together do not come back together.
    await sleep(Math.random() * Math.min(FIRST_PAUSE_MS * 2 ** this.#failures++, LONGEST_PAUSE_MS, Math.max(left, 20)));
  }

  /** Progress has been made, so the next failure is a first one. */
  reset(): void {
    this.#failures = 0;
  }
}
