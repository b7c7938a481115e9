import type { Usage } from "./cost.ts";
import type { Host } from "./host.ts";

export const NO_USAGE: Usage = { gbSeconds: 0, invocations: 0, reads: 0, writes: 0, transitions: 0 };

/** Starts to measure one call of a task or the coordinator. The result tells what it has used so far. */
export function startMeter({ store, memoryMb = 0 }: Host): () => Usage {
  const startedAt = Date.now();
  const { reads, writes } = store.requests;
  return (): Usage => ({
    gbSeconds: (memoryMb / 1024) * ((Date.now() - startedAt) / 1000),
    invocations: 1,
    reads: store.requests.reads - reads,
    writes: store.requests.writes - writes,
    transitions: 1,
  });
}

export function totalUsage(all: readonly Usage[]): Usage {
  const total = (name: keyof Usage): number => all.reduce((sum, usage) => sum + usage[name], 0);
  return {
    gbSeconds: total("gbSeconds"),
    invocations: total("invocations"),
    reads: total("reads"),
    writes: total("writes"),
    transitions: total("transitions"),
  };
}
