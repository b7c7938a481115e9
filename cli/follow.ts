import type { Deployment } from "../shared/drivers/aws/deployment.ts";
import { withProgress } from "./progress.ts";
import { formatSummary } from "./summary.ts";
import { printable, printJson } from "./terminal.ts";

/** What `--wait` does: shows a deployed run's progress and then its summary, as for a local run. */
export async function follow(deployment: Deployment, id: string, json?: boolean): Promise<void> {
  console.error(`Following run ${printable(id)}. Ctrl-C leaves it running.`);
  const summary = await withProgress(({ onProgress }) => deployment.wait(id, { onProgress }));
  if (json) printJson(summary);
  console.error(formatSummary(summary));
}

/** How `submit` and `resume` end. Standard output is the run's id, or with `--wait --json` its summary. */
export async function announce(
  deployment: Deployment,
  id: string,
  { wait, json }: { readonly wait?: boolean; readonly json?: boolean },
): Promise<void> {
  if (!json) console.log(id);
  if (wait) await follow(deployment, id, json);
  else if (json) printJson({ run: id });
}
