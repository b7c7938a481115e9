import { KB } from "../../../shared/base/units.ts";
import type { Usage } from "../measure.ts";
import { printHeading, printRow } from "../table.ts";

/** Lambda gives CPU in proportion to memory, and a whole vCPU at this size. */
const MB_PER_VCPU = 1769;
const SIZES_MB = [512, 1024, MB_PER_VCPU, 2048, 3008, 4096];

/** Models the mean of `tasks` at each size: it waits for its share of CPU, and is never faster than it was here. */
export function printMemorySizes(tasks: readonly Usage[]): void {
  printHeading("Memory MB", "vCPUs", "Modelled s a task", "Modelled GB-s a task");
  for (const memoryMb of SIZES_MB) {
    const vcpus = memoryMb / MB_PER_VCPU;
    const total = tasks.reduce((sum, task) => sum + Math.max(task.wallSeconds, task.cpuSeconds / vcpus), 0);
    const seconds = total / tasks.length;
    printRow(`${memoryMb}`, ...[vcpus, seconds, (seconds * memoryMb) / KB].map((figure) => figure.toFixed(2)));
  }
}
