import type { Host } from "../host/host.ts";
import type { Commit } from "../ledger/commit.ts";
import { writtenBy } from "../ledger/commit.ts";
import { dataName } from "../ledger/names.ts";
import type { Plan } from "../ledger/plan.ts";
import type { RunLedger } from "../ledger/run-ledger.ts";
import type { Usage } from "../ledger/usage.ts";
import { inspectOutput, lostToAnotherRun } from "./output/inspect-output.ts";
import { summarize } from "./summarize.ts";

export async function decideOutcome(
  host: Host,
  ledger: RunLedger,
  plan: Plan,
  commits: ReadonlyMap<string, Commit>,
  coordinator: Usage,
): Promise<void> {
  const replaced = await inspectOutput(ledger, plan.request, [], host.hasEnded);
  if (replaced && replaced.run !== plan.replaces) throw lostToAnotherRun(plan.request.output);
  await ledger.outcome.claim({
    summary: {
      ...(await summarize(ledger, plan, commits, host.memoryMb ? coordinator : undefined)),
      driver: host.driver,
    },
    staged: [...commits.values()]
      .flatMap((commit) => writtenBy(commit).files ?? [])
      .map(({ name, ticket }) => ({ name, ticket })),
    replaced,
    keepShuffle: plan.request.settings?.keepShuffle ?? false,
    work: ledger.work,
    winners: [...commits.values()].flatMap((commit) =>
      writtenBy(commit).files?.length ? dataName(commit.id, commit.attempt) : [],
    ),
  });
}
