import { Console } from "node:console";
import { divertJobOutput } from "./standard-streams.ts";
import { exitWhenPrinted } from "./terminal.ts";

let hosting = false;

/** Call before a job is loaded into this process. It lasts until the process ends, as a timer of the job's may. */
export function hostJob(): void {
  if (hosting) return;
  hosting = true;
  divertJobOutput();
  // Colours would only be shown as their escapes.
  globalThis.console = new Console({ stdout: process.stderr, colorMode: false });
}

/** Call when the command has done its work. The job may have left a timer or a connection open. */
export function exitDespiteJob(): void {
  if (hosting) setTimeout(exitWhenPrinted, 500).unref();
}
