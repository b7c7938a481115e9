import { headCommand, schemaCommand } from "./commands/inspect.ts";
import { historyCommand, vacuumCommand } from "./commands/tables.ts";
import "./head-start.ts";
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { messageOf, RunError, UsageError } from "../shared/base/errors.ts";
import { cancelCommand } from "./commands/cancel.ts";
import { checkCommand } from "./commands/check.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { fetchCommand } from "./commands/fetch.ts";
import { initCommand } from "./commands/init.ts";
import { listCommand } from "./commands/list.ts";
import { localstackCommand } from "./commands/localstack.ts";
import { logsCommand } from "./commands/logs.ts";
import { planCommand } from "./commands/plan.ts";
import { pythonLayerCommand } from "./commands/python-layer.ts";
import { reportCommand } from "./commands/report.ts";
import { resumeCommand } from "./commands/resume.ts";
import { runCommand } from "./commands/run.ts";
import { statusCommand } from "./commands/status.ts";
import { streamingCommand } from "./commands/streaming.ts";
import { submitCommand } from "./commands/submit.ts";
import { outliveClosedStreams, printableLines } from "./terminal/output.ts";

const commands: Command[] = [
  headCommand(),
  schemaCommand(),
  runCommand(),
  streamingCommand(),
  checkCommand(),
  planCommand(),
  reportCommand(),
  historyCommand(),
  vacuumCommand(),
  submitCommand(),
  listCommand(),
  statusCommand(),
  logsCommand(),
  fetchCommand(),
  cancelCommand(),
  resumeCommand(),
  initCommand(),
  pythonLayerCommand(),
  localstackCommand(),
  doctorCommand(),
];

const program = new Command("fanfold")
  .description("MapReduce with no cluster: on this machine, or on Step Functions, Lambda and S3")
  .version(manifest.version)
  .showHelpAfterError("Add --help to see the usage.")
  .configureOutput({ outputError: (message, write) => write(printableLines(message)) })
  .exitOverride();
for (const command of commands) program.addCommand(command.copyInheritedSettings(program));

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  const frames = error instanceof RunError ? error.place.jobStack?.replace(/^/gm, "    ") : undefined;
  console.error(printableLines([`error: ${messageOf(error)}`, frames].filter(Boolean).join("\n")));
  process.exitCode = error instanceof UsageError ? 2 : 1;
}

outliveClosedStreams();
program.parseAsync().catch(fail);
