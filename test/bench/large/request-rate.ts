import type { IncomingMessage } from "node:http";

/** Refuses the reads, or the writes, that pass a number in any one second, and counts what it has seen. */
export class RequestRate {
  readonly answered = { reads: 0, writes: 0 };
  refused = 0;
  readonly #perSecond: Record<"reads" | "writes", number>;
  readonly #recent = { reads: [] as number[], writes: [] as number[] };

  constructor(perSecond: Record<"reads" | "writes", number>) {
    this.#perSecond = perSecond;
  }

  isThrottled({ method, url }: IncomingMessage): boolean {
    // S3 bills a listing as a write.
    const kind = (method === "GET" || method === "HEAD") && !/list-type|uploads/.test(url!) ? "reads" : "writes";
    const now = performance.now();
    this.#recent[kind] = this.#recent[kind].filter((time) => time > now - 1000);
    if (this.#recent[kind].length >= this.#perSecond[kind]) {
      this.refused++;
      return true;
    }
    this.#recent[kind].push(now);
    this.answered[kind]++;
    return false;
  }
}
