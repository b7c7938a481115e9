import { defineJob, type Emit } from "fanfold";
import { flowBean, parseFlow } from "./lib/flow.ts";

const AREAS = ["zz", "bj", "tj", "sh"];

/** A part for each area and one for all others, each with the heaviest traffic first. */
export default defineJob({
  map(line, emit: Emit<number, [bean: string, area: string]>, ctx) {
    const flow = parseFlow(line, ctx);
    if (flow) emit(flow.total, [flowBean(flow), flow.area]);
  },
  order: "desc",
  partition: (_total, [, area]) => (AREAS.includes(area.toLowerCase()) ? AREAS.indexOf(area.toLowerCase()) : 4),
  *reduce(_total, rows) {
    yield* rows;
  },
  reducers: 5,
});
