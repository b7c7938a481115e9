import { hasCombiner, type StreamingSpec } from "../../api/streaming/spec.ts";
import type { Written } from "../../formats/writer.ts";
import type { MapResult, Segments, SplitPosition } from "../../ledger/commit.ts";
import type { MapSpec } from "../../ledger/task-spec.ts";
import { SMALLEST_PAIR, withLf } from "../../shuffle/lines/line-pairs.ts";
import { type Attempt, shuffleOf } from "../attempt.ts";
import type { JobRunner } from "../job/job-runner.ts";
import { openShuffle } from "../map-task.ts";
import type { Pieces } from "../pieces.ts";
import { type BlockSink, counting, toRecords, toShuffle } from "./block-sinks.ts";
import { CombiningSink } from "./combining-sink.ts";
import { ifAny } from "./if-any.ts";
import { type LinePiece, type LineSource, recordLines } from "./line-sources.ts";
import { Programs } from "./programs.ts";

export function runStreamingMap(
  attempt: Attempt,
  runner: JobRunner,
  pieces: Pieces,
  spec: MapSpec,
): Promise<MapResult> {
  return Programs.within(attempt, runner, (programs) => mapSplit(attempt, runner, pieces, spec, programs));
}

async function mapSplit(
  attempt: Attempt,
  runner: JobRunner,
  pieces: Pieces,
  spec: MapSpec,
  programs: Programs,
): Promise<MapResult> {
  const { counters, job, id } = attempt;
  counters.mapTasks = 1;
  if (id.index === 0 && id.handOvers === 0) tellOfIgnored(programs.spec);
  const source =
    pieces.lines && !job.input
      ? pieces.lines(attempt, spec.split, spec.from)
      : recordLines(await pieces.source(attempt, spec.split, spec.from), spec.split, runner);
  const emitted = { mapOutputRecords: 0, mapOutputBytes: 0 };
  const sink = counting(await openSink(attempt, runner, pieces, spec, programs), ({ bytes, count }) => {
    emitted.mapOutputRecords += count;
    emitted.mapOutputBytes += bytes.length - SMALLEST_PAIR * count;
  });
  const rest = await mapAll(attempt, programs, source, sink);
  const written = await sink.finish();
  // The shuffle has counted only what the combiner left.
  Object.assign(counters, emitted);
  return { phase: "map", rest, ...written };
}

async function openSink(
  attempt: Attempt,
  runner: JobRunner,
  pieces: Pieces,
  spec: MapSpec,
  programs: Programs,
): Promise<BlockSink<Written | { segments: Segments }>> {
  const shuffle = shuffleOf(attempt);
  if (shuffle.reducers === 0) {
    return toRecords(attempt.undoWith(await pieces.sink(attempt)), programs.spec, attempt.counters);
  }
  const sink = toShuffle(attempt.undoWith(await openShuffle(attempt, runner, spec)), programs.spec, shuffle.reducers);
  const combines = shuffle.settings.combine && hasCombiner(programs.spec);
  return combines ? attempt.undoWith(new CombiningSink(programs, shuffle, sink)) : sink;
}

/** Runs a process for each file, whose name is in its environment. Tells where it stopped, if the deadline came first. */
async function mapAll(
  { counters, deadline }: Attempt,
  programs: Programs,
  source: LineSource,
  sink: BlockSink,
): Promise<SplitPosition | undefined> {
  let rest: SplitPosition | undefined;
  async function* linesOf({ blocks, index }: LinePiece): AsyncGenerator<Buffer> {
    for await (const block of blocks) {
      if (deadline?.isNear()) rest = { piece: index, offset: block.offset };
      if (rest) return;
      const { bytes, count } = withLf(block.bytes);
      counters.mapInputRecords += count;
      yield bytes;
    }
  }
  for await (const piece of source) {
    await ifAny(linesOf(piece), (lines) => programs.run("mapper", lines, sink, piece));
    if (rest) break;
  }
  return rest;
}

const told = new WeakSet<readonly string[]>();

/** Once, though `check` runs a job many times. */
function tellOfIgnored({ ignored }: StreamingSpec): void {
  if (ignored.length === 0 || told.has(ignored)) return;
  told.add(ignored);
  console.error("%s", `notice: These properties have no effect here, and are ignored: ${ignored.join(", ")}.`);
}
