export { RunError, UsageError } from "../api/errors.ts";
export type { RunRequest } from "../run/request.ts";
export type { Summary } from "../run/summary.ts";
export { connect, type Deployment } from "./deployment.ts";
export { runLocal } from "./local.ts";
export type { RunProgress } from "./progress.ts";
export type { LogLine } from "./run-logs.ts";
export type { ListedRun, RunStatus } from "./run-status.ts";
