import { resolve } from "node:path";
import { asEnvironment, presentName } from "../../api/streaming/property-names.ts";
import type { StreamingSpec } from "../../api/streaming/spec.ts";
import { isLocalFile } from "../../store/store.ts";
import { type Attempt, shuffleOf } from "../attempt.ts";
import type { LinePiece } from "./line-sources.ts";

/** Ours, then the job's properties, the request's params and what Hadoop tells a task, and last `-cmdenv`. */
export function environmentOf(attempt: Attempt, spec: StreamingSpec, piece?: LinePiece): NodeJS.ProcessEnv {
  const { id, plan, tempDir } = attempt;
  const { job, inputs, output, params = {} } = plan.request;
  const isMap = id.phase === "map";
  const run = `${plan.startedAt}_${String(id.stage + 1).padStart(4, "0")}`;
  const task = `${run}_${isMap ? "m" : "r"}_${String(id.index).padStart(6, "0")}`;
  const properties = {
    "mapreduce.job.name": job,
    ...spec.properties,
    ...Object.fromEntries(Object.entries(params).map(([name, value]) => [presentName(name), value])),
    "mapreduce.job.id": `job_${run}`,
    "mapreduce.job.reduces": shuffleOf(attempt).reducers,
    "mapreduce.job.local.dir": tempDir,
    "mapreduce.input.fileinputformat.inputdir": inputs.map(asUrl).join(","),
    "mapreduce.output.fileoutputformat.outputdir": asUrl(output),
    "mapreduce.task.id": `task_${task}`,
    "mapreduce.task.attempt.id": `attempt_${task}_${id.handOvers}`,
    "mapreduce.task.ismap": isMap,
    "mapreduce.task.partition": id.index,
    ...(piece && {
      "mapreduce.map.input.file": asUrl(piece.file),
      "mapreduce.map.input.start": piece.start,
      "mapreduce.map.input.length": piece.end - piece.start,
    }),
  };
  const own = spec.environment[isMap ? "map" : "reduce"];
  return { ...process.env, ...asEnvironment(properties), TMPDIR: tempDir, ...own };
}

function asUrl(path: string): string {
  return isLocalFile(path) ? `file:${resolve(path)}` : path;
}
