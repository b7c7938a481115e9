import type { Step, StepOf } from "../api/datasets/steps.ts";
import { isAsync } from "../api/datasets/steps.ts";
import type { Job, NamedInputs } from "../api/job.ts";
import type { JobSettings, RequestSettings } from "../api/settings.ts";
import { sizeInBytes } from "../api/settings.ts";
import { UsageError } from "../base/errors.ts";
import { GB, MB } from "../base/units.ts";
import { shapesOf } from "../features/datasets/analysis/shapes.ts";
import type { StepGraph } from "../features/datasets/analysis/step-graph.ts";
import { knownColumns } from "../features/datasets/planning/output-columns.ts";
import { sizesOf } from "../features/datasets/planning/sizes.ts";
import { StageBuilder } from "../features/datasets/planning/stage-builder.ts";
import {
  absorbedBy,
  type DatasetStage,
  type Exchange,
  isShuffle,
  type StageJob,
} from "../features/datasets/planning/stages.ts";
import { edgeOf } from "../features/datasets/planning/steps-planner.ts";
import type { ReadSurvey, Survey } from "../features/datasets/planning/survey.ts";
import { shapeOfRead } from "../features/datasets/planning/survey.ts";
import { groupWidth } from "../features/datasets/run/exchanges/senders.ts";
import { schemaRulesOf } from "../features/tables/write/destination.ts";
import type { NodeSpec } from "../plan/node-plan.ts";
import type { Edge, SinkRef, Stage } from "../plan/stage.ts";

/** Without a survey, all sizes are taken as 0, and no file's columns are known. */
export function stageBuilderOf(
  pipeline: StepGraph,
  settings: RequestSettings | undefined,
  survey: Survey | undefined,
): StageBuilder {
  if (settings?.reducers === 0 && pipeline.outputs.size > 0)
    throw new UsageError("A dataset's steps decide whether it shuffles. Leave out reducers, or set at least 1.");
  const readOf = (step: Step): ReadSurvey | undefined => survey?.reads[pipeline.idOf(step)];
  const shapes = shapesOf(pipeline, (step) => {
    const { fields, names } = readOf(step) ?? shapeOfRead(step, []);
    return { fields: new Map(fields), names };
  });
  for (const [name, step] of pipeline.outputs) {
    const table = survey?.tables[name];
    if (table) shapes.set(step, { ...shapes.get(step)!, rules: schemaRulesOf(table, step.format) });
  }
  const sizes = sizesOf(pipeline.steps, (step) => readOf(step)?.bytes ?? survey?.bytes ?? 0);
  const reducers = pipeline.outputs.size > 0 ? settings?.reducers : undefined;
  return new StageBuilder({ pipeline, shapes, sizes, places: survey?.places ?? [] }, reducers);
}

/** How the engine sees a stage of a dataset: what it reads, and how the shuffle that it reads is grouped. */
export function jobOfStage(stage: DatasetStage): StageJob {
  const { root, reads, facts } = stage;
  const { step } = root;
  const settings: JobSettings = Object.assign(
    {},
    ...[...facts.pipeline.outputs.values()].map((output) => output.settings),
  );
  const job = { stage, settings, map: (): void => {} };
  if (reads.length === 0 && step.kind === "read") {
    const used = facts.pipeline.needOf(step);
    const unseen = [...facts.shapes.get(step)!.fields].flatMap(([name, { type }]) =>
      /^(list|map|struct)$/.test(type?.kind ?? "") && facts.pipeline.isUnseen(name) ? name : [],
    );
    const format = { ...step.format, used: used && [...used], unseen };
    return { ...job, input: step.name ? { [step.name]: format } : format };
  }
  const records = { kind: "job", job: job as Job } as const;
  if (reads.length === 0) return { ...job, input: records };
  const input: NamedInputs = Object.fromEntries(reads.map(({ name }) => [name, records]));
  return { ...job, input, groupBy: reads[0]!.role === "grouped" ? groupWidth(step as StepOf<"mapGroups">) : undefined };
}

export function specOfStage({ reads: [read], writes, chain, steps }: DatasetStage, spec: NodeSpec): NodeSpec {
  const last = absorbedBy(chain).at(-1)?.writes ?? writes;
  // The parts of an output follow the splits of a stage that writes it from files, and a cache must not change them.
  const stableSplits = spec.isReused && writes.every(isShuffle);
  const own = {
    ...spec,
    // A second attempt would take a share of the rate that no task has left for it.
    settings: steps.some((step) => isAsync(step) && step.options.rate)
      ? { ...spec.settings, backups: false }
      : spec.settings,
    reducers: 0,
    // Such a stage gains from large splits, as a job with a combiner does.
    combines: last.every(isShuffle),
    stableSplits,
    needsTask: [writes, last].some((all) => all.some(({ role }) => role === "output")),
  };
  const { fileSize } = (read?.to.kind === "write" && read.to.format.options) || {};
  if (fileSize) {
    // Rows shrink several times in Parquet, and only a task's last file falls short.
    const splitSize = Math.max(64 * MB, Math.min(2 * GB, 16 * sizeInBytes(fileSize)));
    return { ...own, settings: { ...own.settings, splitSize } };
  }
  if (!read || !isShuffle(read) || read.role === "side") return own;
  const isOneTask =
    read.role === "first" || (read.to.kind === "aggregate" && read.to.names.length === 0 && read.reducers === 1);
  return { ...own, reducers: read.reducers, divisible: !isOneTask, cutsEvenly: read.role === "sorted" };
}

/** `ofJob` is what it reads of a job, if it begins with `read(job)`. */
export function compiledStage(stage: DatasetStage, ofJob: readonly Edge[]): Stage {
  const { node, reads, writes, chain } = stage;
  const [read] = reads;
  const ofFiles = read?.role === "records" ? "merged-files" : "files";
  const kind = !read || !isShuffle(read) ? ofFiles : read.role === "side" ? "merged-sides" : "partitions";
  return {
    node,
    phase: kind === "partitions" ? "reduce" : "map",
    source: { kind, reads: read ? reads.map(edgeOf) : ofJob },
    broadcasts: [],
    awaits: chain.map(({ held }) => edgeOf(held)),
    operators: [{ kind: "steps", node }],
    sinks: writes.map(sinkOf),
  };
}

function sinkOf(exchange: Exchange): SinkRef {
  const { name, role, to, reducers, writer } = exchange;
  const sink = { node: writer.node, name };
  if (isShuffle(exchange)) return { ...sink, kind: "shuffle", planned: { reducers, isReadWhole: role === "side" } };
  if (to.kind !== "write" || role !== "output") return { ...sink, kind: "records" };
  const { pipeline, shapes } = writer.facts;
  const [output] = [...pipeline.outputs].find(([, step]) => step === to)!;
  const columns = knownColumns(to.format, shapes.get(to)!);
  return {
    ...sink,
    kind: to.format.table ? "table" : "parts",
    output,
    planned: { columns: columns === "unknown" ? undefined : columns },
  };
}
