const TICKS = 20;

/**
 * Calls `bark` when it has not been fed for `ms` of time in which the event loop was turning. It counts ticks rather
 * than reading the clock, since an answer that arrived during a long sort is not late, only unread.
 */
export class Watchdog {
  readonly #timer: NodeJS.Timeout;
  #ticks = 0;

  constructor(ms: number, bark: () => void) {
    this.#timer = setInterval(() => {
      if (++this.#ticks === TICKS) bark();
    }, ms / TICKS);
  }

  feed(): void {
    this.#ticks = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
