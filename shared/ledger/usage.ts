/** What a run uses that AWS bills for. Storage, logs and Lambda's disk are left out. */
export interface Usage {
  readonly gbSeconds: number;
  readonly invocations: number;
  readonly reads: number;
  readonly writes: number;
  readonly transitions: number;
}

export const NO_USAGE: Usage = { gbSeconds: 0, invocations: 0, reads: 0, writes: 0, transitions: 0 };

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
