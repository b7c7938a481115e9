import { Command } from "commander";

export function reportCommand(): Command {
  return new Command("report")
    .description("write one HTML page about a finished run: timeline, partitions, counters, cost and advice")
    .argument("<output>", "the run's output: a folder or an s3:// URL")
    .requiredOption("-o, --output <file>", "where to write the page; - prints it")
    .action(async (folder: string, flags: { readonly output: string }): Promise<void> => {
      const { writeReport } = await import("../report/write.ts");
      await writeReport(folder, flags.output);
    });
}
