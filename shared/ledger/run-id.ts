import { randomBytes } from "node:crypto";

/** A run's id is a UTC time and ten hex digits, such as `20261225T231000Z-3f9a1c07be`, so ids sort by time. */
export function runId(time: Date = new Date(), hex: string = randomBytes(5).toString("hex")): string {
  return `${time.toISOString().replace(/[-:]|\.\d+/g, "")}-${hex}`;
}

export function isRunId(text: string): boolean {
  return /^\d{8}T\d{6}Z-[0-9a-f]{10}$/.test(text) && !Number.isNaN(timeOfRun(text).getTime());
}

export function timeOfRun(id: string): Date {
  return new Date(id.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z.*/, "$1-$2-$3T$4:$5:$6Z"));
}
