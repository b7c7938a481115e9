import { createHash } from "node:crypto";
import { hostname } from "node:os";
import { codeOf } from "./errors.ts";

const MACHINE = createHash("sha256").update(hostname()).digest("hex").slice(0, 8);

/** Goes into the names of temporary files and folders, so that a later process can tell which ones are left over. */
export const PROCESS_TAG: string = `${MACHINE}-${process.pid}`;

/** Whether the process that a name is tagged with has ended. Undefined if this machine cannot tell. */
export function hasProcessEnded(name: string): boolean | undefined {
  const [, machine, pid] = /fanfold-([0-9a-f]{8})-(\d+)-[^/\\]*$/.exec(name) ?? [];
  if (machine !== MACHINE) return undefined;
  try {
    // Signal 0 is not delivered. It only asks whether the process is there.
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}
