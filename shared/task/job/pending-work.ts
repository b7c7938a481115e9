import { createHook, executionAsyncResource } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";

/** How long a task waits for work that its job has left running. */
const GRACE_MS = 5000;
const POLL_MS = 5;
/** Only the newest work is remembered, since a job may start millions of timers and clear them again. */
const MOST_REMEMBERED = 4096;

/** What settles or fires once. A socket or a pool may stay open for good. */
const ONE_SHOT = new Set(["PROMISE", "Timeout", "Immediate", "FSREQCALLBACK"]);

const OWNER = Symbol("the task whose job started this");

interface Resource {
  [OWNER]?: PendingWork;
  /** A timer has these two. The second is the only sign that it has been cleared. */
  hasRef?(): boolean;
  readonly _destroyed?: boolean;
}

const watched = new Set<PendingWork>();
let calling: PendingWork | undefined;

function forget(id: number): void {
  for (const work of watched) work.resources.delete(id);
}

const hook = createHook({
  init(id, type, _trigger, resource: Resource) {
    const work = calling ?? (executionAsyncResource() as Resource)[OWNER];
    if (!work) return;
    resource[OWNER] = work;
    work.hasStarted = true;
    if (!ONE_SHOT.has(type)) return;
    if (work.resources.size === MOST_REMEMBERED) work.resources.clear();
    work.resources.set(id, resource);
  },
  promiseResolve: forget,
  after: forget,
});

/** Follows the promises, timers and callbacks that one task's job code starts. */
export class PendingWork {
  readonly resources = new Map<number, Resource>();
  /** Whether the job has started anything at all. */
  hasStarted = false;
  private readonly activeBefore = activeHandles();

  /** Whatever `call` starts, and whatever that starts in turn, belongs to the job. */
  follow<Result>(call: () => Result): Result {
    if (!watched.has(this)) {
      watched.add(this);
      hook.enable();
    }
    const outer = calling;
    calling = this;
    try {
      return call();
    } finally {
      calling = outer;
      // The hook makes every promise dearer, the engine's too, so it is off between calls while there is nothing to follow.
      if (!this.hasStarted && outer !== this) this.close();
    }
  }

  /** Waits a while for the job's work to end, and tells whether it has. */
  async drain(): Promise<boolean> {
    for (const stopAt = Date.now() + GRACE_MS; this.isPending(); await sleep(POLL_MS)) {
      if (Date.now() > stopAt) return false;
    }
    return true;
  }

  close(): void {
    watched.delete(this);
    if (watched.size === 0) hook.disable();
  }

  /** A promise counts only while there is a request or a socket that could settle it. */
  private isPending(): boolean {
    const resources = [...this.resources.values()];
    if (resources.some((timer) => timer.hasRef?.() && !timer._destroyed)) return true;
    return resources.some((other) => !other.hasRef) && activeHandles() > this.activeBefore;
  }
}

function activeHandles(): number {
  return process.getActiveResourcesInfo().filter((type) => !/^(Timeout|Immediate|MessagePort)$/.test(type)).length;
}
