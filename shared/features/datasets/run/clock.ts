import type { TimeSplit } from "../../../ledger/summary.ts";

/** The parts of a loop's time. */
export const READING = 0;
export const FUNCTIONS = 1;
export const SHUFFLING = 2;

/** What it takes to read the clock, which is about as much as a short function takes. */
let lookMs: number | undefined;

function measureLook(): number {
  const looks = 200;
  const start = performance.now();
  for (let look = 0; look < looks; look++) performance.now();
  return (performance.now() - start) / looks;
}

/** Tells where a task's time goes. Waits are timed in full, and the loop over the rows is divided by a sample of them. */
export class Clock {
  /** Whether the current row is one of the sample. */
  isOn = false;
  private readonly sampled = new Float64Array(3);
  private readonly spent = { reading: 0, functions: 0, shuffling: 0, loop: 0 };
  private part = READING;
  private partSince = performance.now();
  private phaseSince = performance.now();

  /** The time since the last call was spent so. */
  endPhase(phase: keyof Clock["spent"]): void {
    const now = performance.now();
    this.spent[phase] += now - this.phaseSince;
    this.phaseSince = now;
  }

  startSample(): void {
    lookMs ??= measureLook();
    this.isOn = true;
    this.part = READING;
    this.partSince = performance.now();
  }

  /** Within a sample, what follows counts as that part. */
  enter(part: number): void {
    const now = performance.now();
    this.sampled[this.part]! += Math.max(0, now - this.partSince - lookMs!);
    this.part = part;
    this.partSince = now;
  }

  endSample(): void {
    this.enter(READING);
    this.isOn = false;
  }

  split(): TimeSplit {
    const { sampled, spent } = this;
    const total = sampled.reduce((sum, part) => sum + part);
    const seconds = (waited: number, part: number): number =>
      Math.round(waited + spent.loop * (total > 0 ? sampled[part]! / total : Number(part === READING))) / 1000;
    return {
      reading: seconds(spent.reading, READING),
      functions: seconds(spent.functions, FUNCTIONS),
      shuffling: seconds(spent.shuffling, SHUFFLING),
    };
  }
}
