// Stands in for Lambda's runtime: loads the handler file that it is given, then calls it for each message.
import { readFileSync } from "node:fs";

const { handler } = require(process.argv[2]!);
const timeoutMs = Number(process.argv[3]);

process.on("message", async (event) => {
  const start = performance.now();
  const cpuAtStart = process.cpuUsage();
  const answer = await handler(event, {
    memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    getRemainingTimeInMillis: (): number => start + timeoutMs - performance.now(),
  });
  const { user, system } = process.cpuUsage(cpuAtStart);
  const wallSeconds = (performance.now() - start) / 1000;
  process.send!({ wallSeconds, cpuSeconds: (user + system) / 1e6, peakMb: peakMb(), answer });
});
process.send!("loaded");

/** `process.resourceUsage` would count the parent's memory at the time of the fork. */
function peakMb(): number {
  return Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync("/proc/self/status", "utf8"))![1]) / 1024;
}
