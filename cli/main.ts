#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { messageOf, RunError, UsageError } from "../shared/api/errors.ts";
import { runCommand } from "./commands/run.ts";

const commands: Command[] = [runCommand()];

const program = new Command("fanfold")
  .description("MapReduce with no cluster: on this machine, or on Step Functions, Lambda and S3")
  .version(manifest.version)
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride();
for (const command of commands) program.addCommand(command.copyInheritedSettings(program));

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  const frames = error instanceof RunError ? error.place.jobStack?.replace(/^/gm, "    ") : undefined;
  console.error([`error: ${messageOf(error)}`, frames].filter(Boolean).join("\n"));
  process.exitCode = error instanceof UsageError ? 2 : 1;
}

program.parseAsync().catch(fail);
