import { defineJob, type Emit } from "fanfold";
import { flowBean, parseFlow } from "./lib/flow.ts";

/** Phones by their total traffic, then by number. A tuple key does what a WritableComparable does. */
export default defineJob({
  map(line, emit: Emit<[total: number, phone: string], string>, ctx) {
    const flow = parseFlow(line, ctx);
    if (flow) emit([flow.total, flow.phone], flowBean(flow));
  },
  *reduce(_key, beans) {
    yield* beans;
  },
  reducers: 1,
});
