import { setTimeout } from "node:timers/promises";

const PATIENCE_MS = 240_000;

/** Polls until `look` gives something truthy, and returns that. A throw ends the wait at once. */
export async function until<T>(what: string, look: () => Promise<T | undefined | false>): Promise<T> {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await setTimeout(500)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}
