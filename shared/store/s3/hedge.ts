import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";
import { Watchdog } from "./watchdog.ts";

/** The SDK gives each call a header of this name, with a value of its own. */
const CALL_ID = "amz-sdk-invocation-id";

const queued = new Map<unknown, () => void>();

// Node publishes this once a request has a socket. The SDK has no such hook.
subscribe("http.client.request.start", (message) => {
  queued.get((message as { request: ClientRequest }).request.getHeader(CALL_ID))?.();
});

/** Runs `send`, and calls `onSocket` when the request with these headers has stopped queueing for a socket. */
export async function noticingSocket<Reply>(
  headers: Readonly<Record<string, string>>,
  onSocket: () => void,
  send: () => Promise<Reply>,
): Promise<Reply> {
  const id = headers[CALL_ID] ?? Symbol();
  queued.set(id, onSocket);
  try {
    return await send();
  } finally {
    queued.delete(id);
  }
}

/**
 * Makes a request, and a second one if the first has had a socket for `hungMs` with no answer, as S3's guide advises.
 * The first answer wins, and the other request is dropped.
 */
export function hedged<Reply>(
  hungMs: number,
  request: (signal: AbortSignal, onSocket: () => void) => Promise<Reply>,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const pending = new Set<AbortController>();
    let watchdog: Watchdog | undefined;
    const begin = (onSocket: () => void): void => {
      const own = new AbortController();
      pending.add(own);
      const dropOther = (): void => {
        watchdog?.stop();
        // The winner's body is still to be read, so it must never be aborted.
        if (pending.delete(own)) for (const other of pending) other.abort();
        pending.clear();
      };
      request(own.signal, onSocket).finally(dropOther).then(resolve, reject);
    };
    begin(() => {
      if (pending.size > 0) watchdog ??= new Watchdog(hungMs, () => begin(() => {}));
    });
  });
}
