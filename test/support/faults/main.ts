import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Simulation } from "./simulation.ts";

// npm run faults -- [schedules] [first seed]. A single schedule that fails prints every store call.
const [count = 10_000, first = 0] = process.argv.slice(2).map(Number);
const tempDir = mkdtempSync(join(tmpdir(), "fanfold-faults-"));
const simulation = new Simulation(tempDir);
let calls = 0;
let broken = 0;
for (let seed = first; seed < first + count; seed++) {
  try {
    calls += (await simulation.runSeed(seed)).length;
  } catch (error) {
    const { message, trace } = error as Error & { trace: string };
    console.error(count === 1 ? `${trace}\n${message}` : message.split("\n")[0]);
    broken++;
  }
}
rmSync(tempDir, { recursive: true });
console.table({ schedules: count, broken, "store calls": calls, ...simulation.tally });
process.exitCode = broken > 0 ? 1 : 0;
