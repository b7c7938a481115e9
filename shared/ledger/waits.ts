/** The time from a run's failure or cancellation until it was resumed, in milliseconds since 1970. */
export interface Wait {
  readonly from: number;
  readonly to: number;
}

export interface Waits {
  readonly waits: readonly Wait[];
}

/** Gives the seconds that a run had been going at a moment, without the time in which it waited to be resumed. */
export function runClock(startedAt: number, { waits }: Waits = { waits: [] }): (time: number) => number {
  return (time) => {
    const within = ({ from, to }: Wait): number => Math.max(0, Math.min(to, time) - Math.max(from, startedAt));
    return (time - startedAt - waits.reduce((total, wait) => total + within(wait), 0)) / 1000;
  };
}

/** Adds a wait that ends now. A repeated call changes nothing. */
export function withWaitSince(from: number, { waits }: Waits = { waits: [] }): Waits {
  return { waits: waits.some((wait) => wait.from === from) ? waits : [...waits, { from, to: Date.now() }] };
}
