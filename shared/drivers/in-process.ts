import { coordinate } from "../coordinator/coordinate.ts";
import type { Host } from "../host/host.ts";
import type { Pieces } from "../task/pieces.ts";
import { runTask } from "../task/run-task.ts";
import { drive } from "./drive.ts";

/** Takes a submitted run to its end on this thread, one task at a time and with no retries. */
export function driveInProcess(host: Host, run: string, pieces?: Pieces): Promise<void> {
  return drive(host.store, {
    coordinate: (previousWave) => coordinate(host, run, previousWave),
    async runWave(tasks) {
      for (const task of tasks) await runTask(host, task, pieces);
    },
  });
}
