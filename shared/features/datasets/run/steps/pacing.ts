import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import pRetry from "p-retry";
import pThrottle from "p-throttle";
import type { CallOptions } from "../../../../api/datasets/steps.ts";
import { CALLS } from "../../../../api/datasets/steps.ts";

/** Timers are too coarse to space calls more closely, so those of a higher rate go in groups. */
const LEAST_INTERVAL_MS = 10;

const PAUSES = { minTimeout: 200, factor: 2, maxTimeout: 30_000, randomize: true };

/** A task that waited longer could not hand over before its deadline. */
const LONGEST_RETRY_AFTER_MS = 120_000;

/** Which of the tasks that run at once this one is. */
export interface RateShare {
  readonly atOnce: number;
  readonly index: number;
}

/** Makes one task's calls of one step: a few at once, within the task's share of the rate, and again after an error. */
export class Pacing {
  /** With this many calls waiting to begin, none of the rate goes unused while the task reads on. */
  readonly ahead: number = 1;
  readonly concurrency: number;
  private readonly slots: ReturnType<typeof pLimit>;
  private readonly retries: number;
  private readonly stopped = new AbortController();
  private readonly admit: () => Promise<unknown> = async () => {};

  constructor({ concurrency = CALLS.concurrency, rate, retries = 0 }: CallOptions, { atOnce, index }: RateShare) {
    const { signal } = this.stopped;
    setMaxListeners(0, signal);
    this.concurrency = concurrency;
    this.slots = pLimit(concurrency);
    this.retries = retries;
    if (!rate) return;
    const spacing = (1000 * atOnce) / (rate * CALLS.usedShare);
    const limit = Math.ceil(LEAST_INTERVAL_MS / spacing);
    const throttled = pThrottle({ limit, interval: limit * spacing, signal })(() => {});
    // Tasks that begin together must not call together, and none may call right after the task before it has.
    const opening = setTimeout(spacing * (1 + (index % atOnce) / atOnce), undefined, { signal });
    opening.catch(() => {});
    this.admit = () => opening.then(throttled);
    this.ahead = Math.ceil(250 / spacing);
  }

  /** Rejects with what the last try has thrown. */
  call<Result>(attempt: () => Result): Promise<Awaited<Result>> {
    const { retries, stopped } = this;
    const { signal } = stopped;
    const once = async (): Promise<Awaited<Result>> => {
      await this.admit();
      try {
        return await attempt();
      } catch (cause) {
        // The library would not retry a TypeError, or anything that is no Error.
        throw new Error("A call has failed.", { cause });
      }
    };
    const tries = (): Promise<Awaited<Result>> =>
      pRetry(once, {
        ...PAUSES,
        retries,
        signal,
        onFailedAttempt: ({ error, retriesLeft }) =>
          retriesLeft > 0 ? setTimeout(retryAfterMs(error.cause), undefined, { signal }) : undefined,
      });
    return this.slots(tries).catch((error: Error) => Promise.reject(error.cause));
  }

  async abort(): Promise<void> {
    this.stopped.abort();
  }
}

interface Refusal {
  readonly retryAfter?: unknown;
  readonly headers?: Headers | Record<string, unknown>;
  readonly response?: Refusal;
  /** The AWS SDK's. */
  readonly $response?: Refusal;
}

/** The wait that an error asks for, in seconds or as a date, wherever the usual clients put it. */
export function retryAfterMs(error: unknown, now: number = Date.now()): number {
  const own = (error ?? {}) as Refusal;
  const headerOf = (holder: Refusal | undefined): unknown => {
    const headers = holder?.headers ?? {};
    if (typeof headers.get === "function") return (headers as Headers).get("retry-after");
    return Object.entries(headers).find(([name]) => name.toLowerCase() === "retry-after")?.[1];
  };
  const given = own.retryAfter ?? headerOf(own) ?? headerOf(own.response ?? own.$response) ?? 0;
  const wait =
    given instanceof Date || Number.isNaN(Number(given))
      ? Number(new Date(given as string)) - now
      : 1000 * Number(given);
  return Math.min(LONGEST_RETRY_AFTER_MS, Math.max(0, wait || 0));
}
