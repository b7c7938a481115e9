import type { Written } from "../../formats/writer.ts";
import { GroupTally } from "../../shuffle/lines/group-tally.ts";
import type { HotKey } from "../../shuffle/read/reduce-input.ts";
import type { Attempt } from "../attempt.ts";
import type { JobRunner } from "../job/job-runner.ts";
import type { RecordSink } from "../sinks/sink.ts";
import type { PartitionSource } from "../sources/source.ts";
import { toRecords } from "./block-sinks.ts";
import { Programs } from "./programs.ts";
import { reduceBlocks } from "./reduce-blocks.ts";

/** One process reads all the windows of a partition, so it sees its keys as one sorted stream. */
export function reduceByProgram(
  attempt: Attempt,
  runner: JobRunner,
  source: PartitionSource,
  records: RecordSink,
): Promise<Written & { hotKeys: HotKey[] }> {
  const tally = new GroupTally(attempt.counters);
  async function* blocks(): AsyncGenerator<Buffer> {
    for await (const window of source) {
      for (const block of window.blocks()) {
        tally.add(block);
        yield block;
      }
    }
  }
  return Programs.within(attempt, runner, async (programs) => {
    const sink = toRecords(records, programs.spec, attempt.counters);
    await reduceBlocks(programs, "reducer", blocks(), sink);
    return { hotKeys: tally.hotKeys(), ...(await sink.finish()) };
  });
}
