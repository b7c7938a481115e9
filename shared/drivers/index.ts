export { RunError, UsageError } from "../base/errors.ts";
export type { RunRequest } from "../ledger/request.ts";
export type { Summary } from "../ledger/summary.ts";
export { connect, type Deployment } from "./aws/deployment.ts";
export type { LogLine } from "./aws/run-logs.ts";
export type { ListedRun, RunStatus } from "./aws/run-status.ts";
export { runLocal } from "./local/run-local.ts";
export type { RunProgress } from "./progress.ts";
